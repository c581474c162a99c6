"""make check-apps: Debian's applications, recorded unmodified at two ranks. Debian builds them for Open MPI."""
from pathlib import Path

import pytest

from apps import applications, perf
from support.checks import assert_complete_recording
from support.tools import POPTRACE, analyze, document, info, poptrace, succeed, warnings_in


def record(mpi, run, folder, *options):
    done = poptrace("record", *options, "-o", folder, "--", *mpi.launcher(2, tuned=False), *run.command, env=run.env)
    assert warnings_in(done) == []
    assert run.sign in done.stdout + done.stderr


@pytest.mark.parametrize("application", applications.ALL)
def test_recording(openmpi, application):
    """Prints the size of the trace too, and how well it is replayed."""
    run = application()
    record(openmpi, run, "compact", "--compact")
    record(openmpi, run, "trace")
    metrics, summary = assert_complete_recording(), info("trace")
    print(f"\n{application.__name__}: {summary['mpi_calls']} calls, {metrics['messages']} messages, none unmatched, "
          f"{summary['size_bytes'] / 1e6:.1f} MB")
    compact = info("compact")
    assert compact["complete"]
    print(f"with --compact {compact['size_bytes'] / 1e6:.2f} MB, {compact['size_bytes'] / compact['mpi_calls']:.1f} bytes a call")
    calibrated = document("simulate", "--calibrate", "trace")["predicted_runtime_s"] / metrics["runtime_s"]
    print(f"calibrated replay {calibrated - 1:+.1%}, ideal network {metrics['transfer_efficiency'] - 1:+.1%}")
    if application is applications.lammps:
        assert analyze("--window", "auto", "trace")["iterations"] == 250
    if application is applications.hpcc:
        assert "Success=1" in Path("hpccoutf.txt").read_text()


@pytest.mark.parametrize("application", applications.ALL)
def test_functions_agree_with_perf(openmpi, application):
    """Both watch the same run. The first five functions of either must have the same share within 5 points."""
    run = application(long=True)
    launch = [*openmpi.launcher(2, tuned=False), *run.command]
    succeed(*perf.RECORD, POPTRACE, "record", "-o", "trace", "--", *launch, env=run.env)
    functions = document("profile", "trace")["runs"][0]["functions"]
    ours, theirs = perf.comparable_shares(functions), perf.shares(run.command[0], "trace/traces.otf2")
    names = list(dict.fromkeys(name for shares in (ours, theirs) for name, _ in shares.most_common(5)))
    print(f"\n{application.__name__}, {sum(function['samples'] for function in functions)} samples")
    for name in names:
        print(f"  {100 * ours[name]:5.1f} {100 * theirs[name]:5.1f}  {name}")
    assert {name: ours[name] for name in names} == pytest.approx({name: theirs[name] for name in names}, abs=0.05)
