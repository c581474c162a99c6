"""What the report says: its verdict, its background, and that its tables agree. Times of scripts are microseconds."""
import re

import pytest

from support import model, require, tools
from support.reports import WITHOUT_GNUPLOT, evidence_of, opening_of, report, seconds, section_of, table_in, text_of, widgets_in
from support.tools import analyze, document, poptrace, scripted_trace

EPOCH = tools.CORPUS / "paraver/epoch"


def trace_of(step, ranks=4, start_up=0, placement=""):
    run = model.Run(ranks)
    if start_up:
        run.collective("MPI_Init", cost=start_up)
    for _ in range(20):
        step(run)
    return scripted_trace(f"run{ranks}", f"{run}{placement}")


def markup_of(*arguments):
    return report(*arguments, env=WITHOUT_GNUPLOT)


def even(run):
    run.compute(400 / len(run.ranks))
    run.collective(site="a.c:1", cost=0)


def uneven(run):
    run.run("main^solve@solve.c:7", lambda rank: 400 if rank == 2 else 200)
    run.collective(site="main@main.c:9", cost=0)


def assert_adds_up(table, *columns):
    """The last row has the totals. Each value is rounded to three digits."""
    for column in columns:
        *parts, total = [seconds(row[column]) for row in table[1:] if row[column] != "n/a"]
        assert table[-1][0] == "All" and sum(parts) == pytest.approx(total, abs=0.005 * sum(map(abs, [*parts, total])))


def test_start_up_that_is_left_out_is_said_with_the_whole_speedup():
    traces = [trace_of(even, ranks, start_up=2000) for ranks in (1, 4)]
    sentence = "The analysis leaves out 2.00 ms of start-up. The whole run of run4 takes 4.00 ms, a speedup of 2.5."
    opening = opening_of(markup_of(*traces))
    assert opening.startswith("On 4 ranks, the analyzed part of the run takes 2.00 ms, a speedup of 4.0 over 1 rank")
    assert sentence in opening
    assert sentence in poptrace("analyze", *traces).stdout
    last = document("analyze", *traces)["runs"][1]
    assert (last["whole_trace_s"], last["whole_trace_speedup"]) == pytest.approx((0.004, 2.5))


def test_nothing_is_said_to_be_left_out_of_a_whole_run():
    assert "leaves out" not in poptrace("analyze", trace_of(even)).stdout
    assert "leaves out" not in poptrace("analyze", "--window", "all", trace_of(even, 2, start_up=2000)).stdout


def test_epochs_verdict():
    require.path(EPOCH)
    markup = markup_of(*EPOCH.glob("*.prv.gz"), "--project", 256)
    assert re.search(r"1.53 s, a speedup of 14.1 .* start-up.* 2.34 s, a speedup of 9.4", opening_of(markup))
    assert "Projected to 256 ranks, global efficiency falls to a poor 55%, and the limit is transfer efficiency" in opening_of(markup)
    losses = section_of(markup, "computation_scalability")
    assert_adds_up(table_in(losses, "Useful time in excess"), 2, 3, 4, 5)
    assert sum(map(int, re.findall(r"(?:has|The other) (\d+)%", text_of(losses)))) == 100


@pytest.mark.parametrize("options", [[], ["--no-findings"]])
def test_ranks_that_share_cores_are_a_warning_before_all_else(options):
    placement = "".join(f"; node {rank} a; cpus {rank} 0-1" for rank in range(4))
    opening = opening_of(markup_of(trace_of(uneven, placement=placement), *options))
    assert re.match(r"Read these figures with care run4: The metrics are in doubt", opening)
    assert "On 4 ranks sharing 2 cores" in opening and "4 cores" not in opening


def test_a_warning_about_a_smaller_run_comes_first_too():
    broken = scripted_trace("broken", "ranks 2; 0 10 20 MPI_Recv recv:1; 1 10 20 MPI_Barrier")
    assert re.match(r"Read these figures with care broken: ", opening_of(markup_of(broken, trace_of(even), "--scaling", "strong")))


def test_a_finding_stands_under_its_factor_with_the_numbers_of_its_sentence():
    require.program("gnuplot")
    markup = report(trace_of(uneven))
    assert "Load imbalance in solve (phase 1): a fix would save about 3.00 ms (38%)" in opening_of(markup)
    evidence = evidence_of(section_of(markup, "load_balance"), 1)
    assert "takes 8.00 ms on rank 2, against 5.00 ms on average and 4.00 ms on rank 0" in text_of(evidence)
    assert [value for _, value in table_in(evidence)] == ["8.00 ms", "5.00 ms", "4.00 ms"]
    assert evidence.count("average: 5.00 ms") >= 2 and "Useful time in solve" in evidence
    start, end, row = widgets_in(evidence, "timeline")[0]["marked"]
    assert (start % 400000, end - start, row) == (0, 400000, 2)
    assert_adds_up(table_in(section_of(markup, "load_balance"), "Where the busiest rank, 2,"), 1, 2, 3)


def test_the_weakest_factor_is_explained_where_it_has_no_finding():
    def step(run):
        run.compute(1000)
        run.collective(site="a.c:1", cost=56)
    markup = markup_of(trace_of(step))
    assert re.search(r"weakest factor is transfer efficiency, at 95%.* No single fix was found for it", opening_of(markup))
    assert table_in(section_of(markup, "transfer_efficiency"), "Time in communication")[1] == ["MPI_Allreduce", "4.48 ms", "0 s", "4.48 ms"]


def test_small_messages_have_their_sizes_for_evidence():
    def step(run):
        run.compute(10)
        for size in 8, 100, 8000:
            run.message(0, 1, "a.c:1", cost=20 if size < 4096 else 0, size=size)
        run.collective(cost=0)
    evidence = evidence_of(markup_of(trace_of(step, 2)), 1)
    assert "send 40 messages of only 54 B" in text_of(evidence)
    assert [row[2] for row in table_in(evidence, "Messages by size")[1:]] == ["20", "20", "40"]


def test_a_saving_beyond_the_average_ranks_own_time_is_explained():
    def step(run):
        run.compute(100)
        run.call(0, run.now[0] + 400, "io:write writes:out bytes=8", "dump")
        run.collective(cost=0)
    finding, = analyze(trace_of(step))["findings"]
    assert finding["saving_s"] == pytest.approx(0.008)
    assert "The saving exceeds the 2.00 ms that this takes on an average rank" in finding["message"]


def test_the_two_kinds_of_waiting_in_a_collective_stand_side_by_side():
    def step(run):
        run.compute(lambda rank: 200 if rank == 0 else 100)
        run.collective(site="a.c:1", cost=lambda rank: 1 if rank == 0 else 31)
        run.collective("MPI_Barrier", cost=0)
    markup = markup_of(trace_of(step, 2))
    header, row = table_in(section_of(markup, "profile"), "Collectives")[:2]
    cells = dict(zip(header, row))
    assert (cells["Call"], cells["Beyond it, all ranks"], cells["In wait states"]) == ("MPI_Allreduce", "2.60 ms", "2.00 ms")
    assert "also has the ranks that leave late" in text_of(section_of(markup, "profile"))
    assert table_in(section_of(markup, "waits"), "Where ranks wait")[1][:2] == ["MPI_Allreduce in a.c:1", "2.00 ms"]


def test_the_background_of_a_stored_trace_has_its_date():
    facts = dict(table_in(section_of(markup_of(tools.STORED / "journal-1"), "background")))
    assert re.fullmatch(r"20\d\d-\d\d-\d\d \d\d:\d\d UTC", facts["Date"])
    assert facts["Not in the trace"] == "Processor, MPI library"


def test_the_conclusions_name_the_lowest_factor_first():
    def step(run):
        run.run("main^solve", lambda rank: 400 if rank == 2 else 200)
        run.collective(cost=1600)

    assert "through transfer efficiency (20%), load balance (62%)." in text_of(section_of(markup_of(trace_of(step)), "findings"))


def test_a_problem_that_is_said_to_grow_but_does_not_is_a_warning():
    traces = [trace_of(even, ranks) for ranks in (1, 4)]
    assert re.match(r"Read these figures with care run4: its problem is taken to be 4 times that of run1, but it has only 1.00 times",
                    opening_of(markup_of(*traces, "--scaling", "weak")))
    assert poptrace("analyze", *traces, "--scaling", "strong").stderr == ""


def test_time_that_was_not_measured_is_not_called_start_up_alone():
    script = "ranks 2" + "".join(f"; {rank} 10 900 off; {rank} 1900 2000 MPI_Barrier coll" for rank in range(2))
    opening = opening_of(markup_of(scripted_trace("run", script)))
    assert "900 us before the window, with start-up, as measurement was off at times" in opening


def test_an_instance_is_no_longer_than_all_that_its_finding_counts_there():
    """The first Allreduce ends late, which is a finding of its own."""
    run = model.Run(4)
    for step in range(100):
        run.compute(100)
        run.collective(site="main@a.c:1", cost=40 if step else 5000)
    markup = markup_of(scripted_trace("run", run))
    assert "2. Collective cost" in evidence_of(markup, 2) and "takes 40.0 us" in evidence_of(markup, 2)
    assert "takes 5.00 ms" in evidence_of(markup, 1)


def test_a_busy_machine_is_one_warning_and_its_saving_is_explained():
    trace = tools.CORPUS / "poptrace/openfoam-2-busy.poppack"
    require.path(trace)
    markup = markup_of(trace)
    assert opening_of(markup).count("rank 0") == 1
    assert "The saving exceeds the time off the core" in text_of(evidence_of(markup, 1))


def test_a_speedup_beyond_the_ideal_is_no_share_of_the_time():
    def faster(run):
        run.compute(80)
        run.collective(site="a.c:1", cost=0)

    opening = opening_of(markup_of(trace_of(even, 1), trace_of(faster)))
    assert "a speedup of 5.0 over 1 rank where 4.0 would be ideal, and global efficiency is 125%" in opening
    assert "well spent" not in opening


def test_the_map_leaves_out_a_function_whose_samples_are_too_few_for_a_balance():
    def step(run):
        run.run("main^solve", 20 * model.SAMPLE_US)
        run.run("main^tally", model.SAMPLE_US)
        run.collective()

    markup = markup_of(trace_of(step))
    assert "tally" in text_of(section_of(markup, "structure"))
    assert widgets_in(markup, "rank-map")[0]["names"] == ["solve"]


def test_a_region_is_named_in_the_verdict():
    script = "ranks 2" + "".join(f"; {rank} 100 100 enter:halo; {rank} 300 300 leave:halo; {rank} 1000 1000 MPI_Barrier coll"
                                 for rank in range(2))
    trace = scripted_trace("run", script)
    assert "the region halo takes 200 us" in opening_of(markup_of("--region", "halo", trace))
    assert "This is the region halo alone" in poptrace("analyze", "--region", "halo", trace).stdout


def test_some_iterations_are_not_called_the_main_loop():
    trace = trace_of(lambda run: (run.compute(99), run.collective(site="a.c:1", cost=1)))
    words = text_of(section_of(markup_of("--iterations", "3:4", trace), "structure"))
    assert "a part of its main loop of 20 iterations. It has 2 of them, from number 3 on, of 100 us on average" in words


def test_iterations_that_may_hold_many_steps_say_so():
    """Without paths, a stall in every twentieth step is steadier than the steps."""
    run = model.Run(2)
    for step in range(400):
        run.compute((100, 30, 10)[step % 3] if step % 20 else 2000)
        run.collective()
    trace = scripted_trace("run", run)
    assert any("that call is made 380 more times" in note for note in analyze("--window", "auto", trace)["notes"])
    assert "each may hold many steps" in text_of(markup_of(trace))


def test_the_instance_of_a_serial_section_goes_on_past_flushes():
    trace = scripted_trace("run", """ranks 1
        0 0 0 MPI_Init; 0 400 401 flush; 0 790 791 flush
        0 800 800 enter:$parallel site=loop.c:5; 0 1000 1000 leave:$parallel; 0 1000 1000 MPI_Finalize
        0.1 0 800 idle:$idle; 0.1 800 800 enter:$parallel site=loop.c:5; 0.1 1000 1000 leave:$parallel""")
    assert "the framed stretch of rank 0 takes 800 us" in text_of(evidence_of(markup_of(trace), 1))


def test_file_calls_are_not_listed_as_transfer():
    def step(run):
        run.compute(100)
        run.collective(cost=50)
        for rank in run.ranks:
            run.call(rank, run.now[rank] + 80, "MPI_File_write")
    calls = table_in(section_of(markup_of(trace_of(step)), "transfer_efficiency"), "Time in communication")
    assert [row[:2] for row in calls if row[0] in ("MPI_File_write", "All")] == [["All", "4.00 ms"]]


def test_the_excess_of_phases_that_the_reference_lacks_is_called_an_estimate():
    def step(run):
        for site in ["a.c:1"] if len(run.ranks) == 1 else ["b.c:1", "c.c:1"]:
            run.compute(400 if len(run.ranks) == 1 else 80)
            run.collective(site=site, cost=0)
    words = text_of(markup_of("--scaling", "strong", trace_of(step, 1), trace_of(step)))
    assert "an estimate, as the reference divides its code into other phases" in words
    assert "They share that excess in proportion to their time" in words
