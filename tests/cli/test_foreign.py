"""OTF2 records that other tools write and poptrace does not. tests/support/foreign.c has the language of the events."""
import pytest

from support.checks import assert_values
from support.tools import BUILD, analyze, converted, profile, succeed

# OTF2_MetricMode and OTF2_Type.
SINCE_START, SINCE_LAST, UNTIL_NEXT, ABSOLUTE = 0x00, 0x20, 0x30, 0x11
WHOLE, DOUBLE = 4, 10


def foreign_trace(events, creator="Score-P 8.4", mode=SINCE_START, kind=WHOLE):
    succeed(BUILD / "tests/foreign", "run", creator, mode, kind, input="".join(f"{line.strip()}\n" for line in events.split(";")))
    return "run"


@pytest.mark.parametrize("kind", [WHOLE, DOUBLE])
@pytest.mark.parametrize("mode, values", [(SINCE_START, (50, 150, 170, 470)), (ABSOLUTE, (50, 150, 170, 470)),
                                          (SINCE_LAST, (50, 100, 20, 300)), (UNTIL_NEXT, (100, 20, 300, 9))])
def test_a_counter_of_any_mode_gives_the_counts_of_the_bursts(mode, values, kind):
    """The bursts count 100 and 300, and the write between them 20."""
    events = """0 0 count {}; 0 0 enter task; 0 10 count {}; 0 10 enter write; 0 20 count {}; 0 20 leave write;
        0 50 count {}; 0 50 leave task"""
    assert analyze(foreign_trace(events.format(*values), mode=mode, kind=kind))["instructions"] == 400


@pytest.mark.parametrize("copy", [None, "run.poppack", "again/traces.otf2"])
def test_the_io_of_score_p_counts_once_with_the_bytes_that_were_moved(copy):
    trace = foreign_trace("""0 0 enter task; 0 10 enter fopen; 0 12 open 0; 0 15 leave fopen;
        0 20 enter fwrite; 0 20 write 900; 0 22 enter write; 0 22 write 900; 0 38 wrote 700; 0 38 leave write; 0 40 wrote 700;
        0 40 leave fwrite; 0 50 enter fclose; 0 52 close 0; 0 55 leave fclose; 0 100 leave task""")
    trace = converted(trace, copy) if copy else trace
    assert_values(analyze(trace), io_s=30e-6, useful_total_s=70e-6, file_io_efficiency=0.7, dependency_efficiency=1)
    file, = profile(trace)["files"]
    assert file["name"] == "/data/field.bin"
    assert_values(file, written_bytes=700, read_bytes=0, count=3, time_s=30e-6)


def test_the_threads_of_apex_are_idle_outside_their_tasks():
    metrics = analyze(foreign_trace("0 0 enter task; 0 10 leave task; 0 90 enter task; 0 100 leave task; "
                                    "1 10 enter task; 1 90 leave task; 2 20 enter task; 2 70 leave task", creator="APEX version 2.6"))
    assert_values(metrics, threads=3, useful_total_s=150e-6, parallel_efficiency=0.5, omp_parallel_efficiency=0.5)
