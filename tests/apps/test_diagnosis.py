"""make check-apps: five recordings of an application give one diagnosis, which agrees with its own log. It wants two idle cores."""
import re
from pathlib import Path

import pytest

from apps import applications
from support.tools import analyze, poptrace, succeed


def number_in(pattern, text):
    return float(re.search(pattern, text, re.M)[1])


def lammps_slab():
    """The atoms fill two thirds of the box. Each of these functions gives a run, and one that reads its log: the iterations, the kind
    and function of the first finding, and the least and the most seconds that it should save."""
    text = applications.packaged("lammps-examples", "/melt/in.melt").read_text().replace("0 10 0 10 0 10", "0 30 0 12 0 12")
    slab = "region slab block 0 20 0 12 0 12\ncreate_atoms 1 region slab"
    Path("in").write_text("processors 2 1 1\n" + re.sub(r"create_atoms.*", slab, text))

    def expected(log):
        excess = sum(float(most) - float(mean) for mean, most in re.findall(r"^(?:Pair|Neigh) +\|.*?\|(.*?)\|(.*?)\|", log, re.M))
        return number_in(r"for (\d+) steps", log), ("load_imbalance", "LAMMPS_NS::PairLJCut::compute"), (excess, excess)
    return applications.Run(["lmp", "-in", "in"], ""), expected


def espresso_pools():
    """The first pool has two k-points and the second one, so a quarter of its time for them is excess. That is all of c_bands, and a
    part of wfcinit and sum_band."""
    applications.quantum_espresso()
    points = "K_POINTS tpiba\n3\n0.25 0.25 0.25 1\n0.25 0.25 0.75 3\n0.1 0.3 0.5 2\n"
    Path("in").write_text(applications.SILICON.replace("=30", "=200").split("K_POINTS")[0] + points)

    def expected(log):
        times = [number_in(rf"^ +{name} +:.*CPU +(\S+)s WALL", log) for name in ("c_bands", "wfcinit", "sum_band")]
        return number_in(r"c_bands .*\( *(\d+) calls", log), ("load_imbalance", None), (times[0] / 4, sum(times) / 4)
    return applications.Run(["pw.x", "-nk", "2", "-in", "in"], ""), expected


def openfoam():
    run = applications.openfoam(long=True)
    succeed("sed", "-i", "-E", "s/^endTime .*/endTime 0.006;/", "system/controlDict")
    return run, lambda log: (len(re.findall(r"^Time = ", log, re.M)), None, None)


def gromacs():
    """It computes forces for step 0 as well."""
    return applications.gromacs(long=True), lambda log: (number_in(r"^(\d+) steps,", log) + 1, None, None)


def petsc4py():
    run = applications.petsc4py(long=True)
    run.command[-1] = 500
    with open("laplace.py", "a", encoding="utf-8") as script:
        script.write('PETSc.Sys.Print("iterations", solver.its)\n')
    return run, lambda log: (number_in(r"^iterations (\d+)", log), None, None)


@pytest.mark.parametrize("application", [lammps_slab, espresso_pools, openfoam, gromacs, petsc4py])
def test_five_recordings_agree_with_each_other_and_with_the_log(openmpi, application):
    run, expected = application()
    functions = set()
    for _ in range(5):
        done = poptrace("record", "--force", "--compact", "-o", "trace", "--", *openmpi.launcher(2, tuned=False), *run.command, env=run.env)
        iterations, fault, excess = expected(done.stdout + done.stderr)
        first = (analyze("trace")["findings"] or [None])[0]
        found = analyze("--no-findings", "--window", "auto", "trace")["iterations"]
        print(f"\n{application.__name__}: {found} iterations of {iterations:.0f}; {first and (first['function'], first['saving_s'])} "
              f"for {excess}", end="")
        assert found == iterations
        assert (first and first["kind"]) == (fault and fault[0])
        if fault:
            functions.add(first["function"])
            assert (first["ranks"], fault[1] or first["function"]) == ([0], first["function"])
            assert 0.75 * excess[0] <= first["saving_s"] <= 1.25 * excess[1]
    assert len(functions) <= 1
