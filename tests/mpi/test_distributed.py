"""Several processes analyze one trace, and say exactly what one would."""
import functools
import os
import re
from pathlib import Path

import pytest

from support import model, offload, require, tools
from support.checks import assert_one_warning
from support.tools import POPTRACE, converted, halo_trace, poptrace, random_trace, run, scripted_trace, shaped_trace, succeed, warnings_in

# The rank of an analysis process, for a shell.
RANK = "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}"

# The least that one process sends another for one end of a message.
EXCHANGED_BYTES = 64


@functools.lru_cache(maxsize=None)
def analyze_alone(*arguments):
    """The result is kept for other libraries and numbers of processes, so paths must be those of module_folder."""
    return poptrace("analyze", "--format", "json", *arguments)


def together(mpi, processes, *arguments, env=None, check=succeed):
    """Runs a command of ours under the launcher."""
    return check(*mpi.launcher(processes), POPTRACE, *arguments, env={**mpi.tuning_variables(), **(env or {})})


def assert_as_alone(mpi, processes, *arguments):
    alone = analyze_alone(*arguments)
    done = together(mpi, processes, "analyze", "--format", "json", *arguments)
    assert done.stdout == alone.stdout
    assert warnings_in(done) == warnings_in(alone)


@pytest.fixture(scope="module")
def random_traces(module_folder):
    return [random_trace(module_folder / f"random{seed}", seed, 300) for seed in range(40)]


@pytest.mark.parametrize("processes, options", [
    (1, ""), (2, ""), (3, ""), (7, ""),
    (2, "--no-findings --ideal dimemas"), (7, "--no-findings --ideal dimemas"),
    (3, "--no-findings --eager-limit 1 --window 50us:")])
def test_random_traces(mpi, random_traces, processes, options):
    assert_as_alone(mpi, processes, *options.split(), *random_traces)


@pytest.fixture(scope="module")
def device_traces(module_folder):
    """Each rank's work fills several blocks."""
    def step(steps):
        steps.launch(lambda rank: 50 + 20 * rank)
        steps.launch(15, "copy:result", call="cudaMemcpy", blocks=True)
        steps.host("pack", 20)
        steps.allreduce(cost=3)
    archive = scripted_trace(module_folder / "devices", offload.repeated(step, ranks=4, steps=1000))
    return archive, converted(archive, module_folder / "devices.poppack")


def test_devices(mpi, device_traces):
    assert analyze_alone(*device_traces).stdout.count('"uneven_devices"') == 2
    assert_as_alone(mpi, 3, *device_traces)


def test_a_report_has_the_kernels_of_other_processes(mpi):
    lines = ["ranks 3"]
    for rank in range(3):
        lines += [f"{rank} 0 0 enter:solve{rank}", f"{rank} 10 20 in:cudaLaunchKernel", f"{rank} 90 100 MPI_Barrier coll",
                  f"work {rank} a 30 {50 + 10 * rank} kernel:step{rank} launch=10"]
    trace = scripted_trace("run", "\n".join(lines))
    poptrace("report", trace, "-o", "alone.html")
    together(mpi, 2, "report", trace, "-o", "together.html")
    alone = Path("alone.html").read_text()
    assert "step2" in alone
    assert Path("together.html").read_text() == alone


def test_the_table_has_no_colour_codes(mpi):
    halo_trace("halo", 4, 10)
    assert together(mpi, 2, "analyze", "halo", env={"TERM": "xterm"}).stdout == poptrace("analyze", "halo").stdout


@pytest.fixture(scope="module")
def many_ranks(module_folder):
    return halo_trace(module_folder / "many-ranks", 300, 100)


def test_iterations_and_little_memory(mpi, many_ranks):
    assert_as_alone(mpi, 3, "--window", "auto", "--memory", "64MiB", many_ranks)


@pytest.fixture(scope="module")
def sender_far_ahead(module_folder):
    steps = model.Run(3)
    for _ in range(3000):
        steps.compute(lambda rank: 1 + rank)
        steps.message(0, 2)
    return scripted_trace(module_folder / "far-ahead", steps)


def test_a_sender_that_runs_far_ahead(mpi, sender_far_ahead):
    assert '"messages": 3000' in analyze_alone(sender_far_ahead).stdout
    assert_as_alone(mpi, 3, sender_far_ahead)


@pytest.fixture(scope="module")
def damaged_traces(module_folder):
    folder = module_folder / "damaged"
    for seed in range(8):
        events = random_trace(folder / f"cut{seed}", seed, 300) / "traces/1.evt"
        os.truncate(events, events.stat().st_size * (seed + 6) // 14)
    os.remove(random_trace(folder / "missing", 3, 300) / "traces/1.evt")
    for name, calls in {"skewed": "0 50 60 MPI_Send send:1; 0 90 95 MPI_Finalize; 1 10 20 MPI_Recv recv:0; 1 60 65 MPI_Finalize",
                        "cycle": "0 1 5 MPI_Recv recv:1; 0 6 7 MPI_Send send:1; 1 1 5 MPI_Recv recv:0; 1 6 7 MPI_Send send:0",
                        "unmatched": "0 1 5 MPI_Send send:1 tag=1; 0 6 7 MPI_Barrier coll; 1 1 9 MPI_Recv recv:0 tag=2"}.items():
        scripted_trace(folder / name, f"ranks 2; {calls}")
    return sorted(folder.iterdir())


@pytest.mark.parametrize("processes", [2, 7])
def test_damage_and_clocks_that_disagree(mpi, damaged_traces, processes):
    for phrase in "cut short", "lacks its events", "clocks disagreed", "in a cycle", "without a receive", "without all members":
        assert phrase in analyze_alone("--window", "all", *damaged_traces).stdout
    assert_as_alone(mpi, processes, "--window", "all", *damaged_traces)


def test_traces_of_other_tools(mpi):
    require.path(tools.CORPUS)
    archives = sorted(tools.CORPUS.rglob("*.otf2"))
    assert len(archives) > 10
    assert_as_alone(mpi, 3, *archives, *sorted(tools.CORPUS.rglob("epoch_2proc.prv.gz")))


@pytest.fixture(scope="module")
def traces_to_pack(module_folder):
    return {"halo": halo_trace(module_folder / "halo", 5, 3000), "random": random_trace(module_folder / "random", 5, 2000)}


@pytest.mark.parametrize("name, window", [("halo", "all"), ("random", "all"), ("random", "100us:900us")])
def test_packs_are_the_same_bytes(mpi, module_folder, traces_to_pack, name, window):
    trace, pack = traces_to_pack[name], module_folder / f"{name}-{window}.poppack"
    converted(trace, pack, "--window", window, "--force")
    for processes in 2, 7:
        together(mpi, processes, "convert", trace, "--window", window, "--force", "-o", "together.poppack")
        assert Path("together.poppack").read_bytes() == pack.read_bytes()
    assert_as_alone(mpi, 3, pack)


def traffic(mpi, *arguments):
    """The bytes that the second of two processes sends, and its exchanges."""
    done = together(mpi, 2, *arguments, "--jobs", 1, env={"POPTRACE_TRAFFIC": "1"})
    return tuple(map(int, re.search(r"process 1: .* (\d+) bytes sent, (\d+) exchanges", done.stderr).groups()))


def test_steps_stay_where_they_were_read_and_travel_in_batches(mpi):
    """Phases and findings too: a further step costs less than the 12 bytes that it takes to store on each rank."""
    ranks, steps = 1000, 100
    (few_bytes, few_exchanges), (more_bytes, more_exchanges) = (
        traffic(mpi, "analyze", halo_trace(f"halo{count}", ranks, count)) for count in (steps, 2 * steps))
    assert EXCHANGED_BYTES < (more_bytes - few_bytes) / steps < 12 * ranks / 2 / 2
    assert more_exchanges - few_exchanges < 10 * steps


def all_collectives(ranks, steps):
    script = model.Run(ranks)
    for _ in range(steps):
        for name, details in [("MPI_Allreduce", ""), ("MPI_Alltoallv", ""), ("MPI_Bcast", f"root={ranks - 1}"), ("MPI_Reduce", "root=0"),
                              ("MPI_Scan", ""), ("MPI_Neighbor_alltoall", "sources={next}")]:
            script.compute(lambda rank: 5 + rank % 3)
            last = max(script.now)
            for rank in script.ranks:
                script.call(rank, last + 1, f"{name} coll bytes=8 {details.format(next=(rank + 1) % ranks)}")
    return scripted_trace(f"collectives-{ranks}-{steps}", script)


def test_what_a_collective_costs_between_processes_does_not_grow_with_its_members(mpi):
    def bytes_of_ten_steps(ranks):
        return traffic(mpi, "analyze", all_collectives(ranks, 20))[0] - traffic(mpi, "analyze", all_collectives(ranks, 10))[0]

    assert bytes_of_ten_steps(200) == pytest.approx(bytes_of_ten_steps(20), rel=0.1)


def test_sends_that_need_not_wait_are_not_let_go_one_by_one(mpi):
    trace = shaped_trace("eager", "eager", 400, 20)
    assert traffic(mpi, "analyze", trace)[1] < 400 * 20 / 10
    assert_as_alone(mpi, 3, Path(trace).resolve())


@pytest.mark.parametrize("processes", [2, 5])
def test_a_report_is_the_same_bytes(mpi, processes):
    traces = [random_trace("few", 2, 300, 12), random_trace("many", 3, 300, 48, tick_us=5)]
    poptrace("report", "-o", "alone.html", *traces)
    together(mpi, processes, "report", "-o", "together.html", *traces)
    assert Path("together.html").read_text() == Path("alone.html").read_text()


def test_a_timeline_is_the_same_bytes(mpi):
    arguments = "timeline", "--window", "1ms:3ms", "--ranks", "3-40", random_trace("run", 3, 300, 48, tick_us=5)
    poptrace(*arguments, "-o", "alone.html")
    together(mpi, 3, *arguments, "-o", "together.html")
    assert Path("together.html").read_text() == Path("alone.html").read_text()


@pytest.mark.parametrize("arguments, status, phrase", [
    ("run.poppack", 1, "run.poppack: process 2: it is damaged: the checksum"),
    ("nothing", 1, "No such file"),
    ("--nonsense halo", 2, "--nonsense")], ids=["damage", "missing-file", "usage"])
def test_an_error_on_one_process_ends_all_with_one_message(mpi, arguments, status, phrase):
    pack = Path(converted(halo_trace("halo", 3, 2000), "run.poppack"))
    data = bytearray(pack.read_bytes())
    data[len(data) * 5 // 6] ^= 1
    pack.write_bytes(data)
    done = together(mpi, 3, "analyze", *arguments.split(), check=run)
    assert done.returncode == status, done.stderr
    assert_one_warning(done, phrase)
    assert "efficiency" not in done.stdout


def test_a_node_that_does_not_see_the_trace(mpi):
    os.mkdir("elsewhere")
    halo_trace("halo", 3, 10)
    done = run(*mpi.launcher(3), "sh", "-c", f'test "{RANK}" = 1 && cd elsewhere; exec "$0" analyze halo', POPTRACE)
    assert done.returncode == 1, done.stderr
    assert_one_warning(done, "process 1: ")


def test_different_command_lines_are_separate_jobs(mpi):
    halo_trace("halo", 3, 10)
    succeed(*mpi.launcher(2), "sh", "-c", f'exec "$0" convert halo -o "{RANK}.poppack"', POPTRACE)
    assert sorted(os.listdir()) == ["0.poppack", "1.poppack", "halo"]


def test_a_variable_makes_each_process_work_alone(mpi):
    done = together(mpi, 2, "analyze", halo_trace("halo", 3, 10), env={"POPTRACE_ALONE": "1"})
    assert done.stdout.count("Load balance") == 2


def test_two_network_namespaces_over_tcp(openmpi):
    """two-nodes drives the launcher of Open MPI."""
    require.program("ip")
    require.success(["unshare", "-rn", "true"], "there are no network namespaces here")
    arguments = ["analyze", "--format", "json", halo_trace("halo", 40, 500), random_trace("run", 1, 1000)]
    done = succeed("unshare", "-rn", tools.SOURCE / "tests/support/two-nodes", *openmpi.launcher(4), POPTRACE, *arguments)
    assert done.stdout == poptrace(*arguments).stdout
    bytes_on_the_link = int(done.stderr.split()[-1])
    assert bytes_on_the_link > EXCHANGED_BYTES * 4 * 500
