"""What threaded programs lawfully do goes on working when they are recorded. None of them uses MPI."""
import os
from pathlib import Path

import pytest

from support import require, tools
from support.checks import assert_warns
from support.mpi import PROGRAMS, compile_once
from support.tools import POPTRACE, analyze, info, poptrace, succeed

SOURCE = PROGRAMS / "habits.c"


@pytest.fixture(scope="module")
def program():
    return compile_once("cc", SOURCE, "-Wl,--no-as-needed", "-ldl")


@pytest.fixture
def plugin():
    succeed("cc", "-pthread", "-shared", "-fPIC", "-DPLUGIN", SOURCE, "-o", "plugin.so")
    return "./plugin.so"


def recorded_output(*command, options=(), **settings):
    return poptrace("record", "-o", "trace", *options, "--", *command, **settings).stdout


def assert_unharmed(*command, options=()):
    assert recorded_output(*command, options=options) == succeed(*command).stdout


def test_main_ends_before_its_threads(program):
    assert_unharmed(program, "main_exits")
    assert analyze("trace")["threads"] == 2


def test_a_constructor_waits_for_a_thread(program, plugin):
    assert_unharmed(program, "plugin")


def test_a_thread_with_a_small_stack(program):
    assert_unharmed(program, "small_stack")


def test_all_descriptors_are_closed_and_used_again(program):
    assert_unharmed(program, "closes")
    assert os.path.getsize("result") == 0


@pytest.fixture
def many_threads_with_counters():
    """Records a program that has 100 threads and then opens 96 files, with a limit of 128 descriptors."""
    program = compile_once("cc", PROGRAMS / "descriptors.c", *tools.SANITIZER_FLAGS)
    return succeed("sh", "-c", 'ulimit -n 128; exec "$@"', "sh", POPTRACE, "record", "-o", "trace", "--counters", "perf::TASK-CLOCK",
                   "--", program)


def test_counters_leave_the_descriptors_to_the_program(many_threads_with_counters):
    assert many_threads_with_counters.stdout == "96\n"


def test_threads_that_get_no_counters_for_want_of_descriptors_are_named(many_threads_with_counters):
    require.counters("perf::TASK-CLOCK")
    assert "perf::TASK-CLOCK" in info("trace")["counters"]
    assert_warns(analyze("trace"), "some threads have no counters", "ulimit -n")


def test_a_robust_mutex_that_cannot_be_recovered(program):
    assert_unharmed(program, "robust")


def test_a_lock_is_no_cancellation_point(program):
    assert_unharmed(program, "cancels", options=["--counters", "perf::TASK-CLOCK"])


@pytest.mark.parametrize("habit", ["signals_group", "signals_parent"])
def test_a_signal_arrives_once(program, habit):
    assert recorded_output(program, habit, start_new_session=True) == "1\ndone\n"


def test_a_program_with_the_address_sanitizer():
    settings = {"ASAN_OPTIONS": "detect_leaks=0"}
    Path("empty.c").write_text("int main(void) { return 0; }")
    require.success(["sh", "-c", "gcc -fsanitize=address empty.c -o empty && ./empty"], "gcc's AddressSanitizer does not work here",
                    env=settings)
    succeed("gcc", "-fsanitize=address", "-pthread", SOURCE, "-o", "sanitized", "-ldl")
    assert recorded_output("./sanitized", env=settings) == "done\n"


def test_an_openmp_tool_of_the_programs_own(plugin):
    require.libomp()
    succeed("gcc", "-fopenmp", PROGRAMS / "openmp.c", "-Wl,--no-as-needed", plugin, "-o", "program")
    assert "own tool" in recorded_output("./program", 0, options=["--openmp"], env={"OMP_WAIT_POLICY": "passive"})


def test_a_mistyped_command_costs_no_trace(program):
    recorded_output(program, "small_stack")
    assert tools.exit_status("record", "--force", "-o", "trace", "--", "./typo") == 127
    assert analyze("trace")["complete"]
