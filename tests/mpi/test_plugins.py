"""Each call reaches the function that it would have reached without the recorder.

A serial library has stubs for MPI. In plugins.c the stub of MPI_Barrier returns 40 plus the value of STUBS, which shows whose was called.
"""
import os
import re
from pathlib import Path

import pytest

from support.checks import assert_one_warning
from support.mpi import PROGRAMS, compile_once, shared_mpi_of
from support.tools import SANITIZER_FLAGS, call_counts, poptrace, succeed

SOURCE = PROGRAMS / "plugins.c"


def plugin(name, *flags, compiler="cc"):
    succeed(compiler, "-O2", "-shared", "-fPIC", SOURCE, "-Wl,--no-as-needed", *flags, "-o", f"{name}.so")


@pytest.fixture(scope="module")
def host():
    return compile_once("cc", SOURCE, *SANITIZER_FLAGS, "-DHOST", "-Wl,--no-as-needed", "-ldl")


@pytest.fixture
def serial():
    plugin("serial", "-DSERIAL", "-DSTUBS=2")


@pytest.fixture
def real(mpi):
    plugin("real", "-DREAL", compiler=mpi.compiler)


@pytest.fixture
def caller_and_stubs():
    """A serial library and its stubs, in files that are not linked with each other."""
    plugin("caller", "-DSERIAL")
    plugin("stubs", "-DSTUBS=3")


def assert_prints(host, actions, *lines):
    """With and without the recorder. Returns the recorded run."""
    assert succeed(host, *actions.split()).stdout.splitlines() == list(lines)
    done = poptrace("record", "-o", "trace", "--", host, *actions.split())
    assert done.stdout.splitlines() == list(lines)
    return done


def assert_real_calls_are_recorded(mpi, host, actions, barriers):
    """On two ranks. Returns what they print."""
    done = mpi.record_unharmed(2, host, *actions.split())
    assert call_counts("trace") == {"MPI_Init": 2, "MPI_Barrier": 2 * barriers, "MPI_Finalize": 2}
    return done.stdout


@pytest.mark.parametrize("mode", ["now", "lazy", "global"])
def test_a_serial_library_keeps_its_stubs(host, serial, mode):
    done = assert_prints(host, f"{mode}:./serial.so serial_solve serial_end", "serial_solve 42", "serial_end 7")
    assert re.fullmatch(r".*serial stand-in, in serial.so.*\n", done.stderr)


@pytest.mark.parametrize("mode", ["now", "lazy"])
def test_a_first_call_that_leaves_no_return_address(host, serial, mode):
    assert_prints(host, f"{mode}:./serial.so serial_barrier", "serial_barrier 42")


def test_stubs_in_a_library_that_the_caller_is_not_linked_with(host, caller_and_stubs):
    plugin("both", "./caller.so", "./stubs.so")
    assert_prints(host, "now:./both.so serial_solve", "serial_solve 43")


def test_global_stubs_stay_loaded_for_their_user(host, caller_and_stubs):
    assert_prints(host, "global:./stubs.so now:./caller.so serial_barrier close-first serial_barrier", *["serial_barrier 43"] * 2)


def test_two_serial_libraries_side_by_side_and_one_after_the_other(host, serial):
    plugin("other", "-DSERIAL", "-DSTUBS=5", "-Wl,-z,now,-z,relro", "-fno-plt")
    actions = "now:./serial.so serial_barrier now:./other.so serial_barrier close serial_barrier close now:./other.so serial_barrier"
    assert_prints(host, actions, *(f"serial_barrier {value}" for value in (42, 45, 42, 45)))


def test_a_weak_reference_to_mpi_stays_null(host):
    assert_prints(host, "probe", "has MPI 0")


@pytest.mark.parametrize("loading", ["now:./serial.so now:./real.so", "now:./real.so now:./serial.so", "now:./serial.so global:./real.so",
                                     "lazy:./real.so now:./serial.so"])
def test_stubs_beside_real_mpi(mpi, host, serial, real, loading):
    actions = f"{loading} real_start real_barrier serial_barrier serial_solve real_barrier serial_end real_end"
    assert assert_real_calls_are_recorded(mpi, host, actions, barriers=2).count("serial_barrier 42") == 2


@pytest.mark.parametrize("mode", ["now", "lazy"])
def test_stubs_that_are_called_before_real_mpi(mpi, host, serial, real, mode):
    actions = f"{mode}:./serial.so {mode}:./real.so serial_barrier real_start serial_barrier real_barrier real_end"
    assert_real_calls_are_recorded(mpi, host, actions, barriers=1)


def test_stubs_give_way_to_real_mpi_that_is_global_before_them(mpi, host, real):
    succeed("cc", "-c", "-fPIC", "-DSTUBS=2", SOURCE, "-o", "stubs.o")
    plugin("fallback", "-DREAL", "stubs.o", compiler=mpi.compiler)
    assert_real_calls_are_recorded(mpi, host, "global:./real.so real_start now:./fallback.so real_barrier real_end", barriers=1)


def test_a_constructor_waits_for_a_thread_that_calls_mpi(mpi, host, serial, real):
    plugin("waiting", "-DREAL", "-DWAITING", "-pthread", compiler=mpi.compiler)
    assert_real_calls_are_recorded(mpi, host, "now:./serial.so now:./real.so real_start real_barrier now:./waiting.so real_end", barriers=2)


@pytest.mark.parametrize("linked_with_mpi", [False, True])
def test_an_error_of_the_loader_outlasts_a_call(mpi, host, real, linked_with_mpi):
    program = mpi.build("plugins.c", "-DHOST", "-Wl,--no-as-needed", "-ldl", tuned=False) if linked_with_mpi else host
    done = mpi.record(1, program, "now:./real.so", "real_start", "real_barrier", "real_keeps_error", "real_end")
    assert "real_keeps_error 1" in done.stdout


def test_calls_through_a_handle_are_named_as_the_cause(mpi, real):
    Path("app.c").write_text("""#include <dlfcn.h>
        int main(int argc, char **argv)
        {
            void *mpi = dlopen(argv[1], RTLD_NOW);
            ((int (*)(void *, void *))dlsym(mpi, "MPI_Init"))(0, 0);
            return ((int (*)(void))dlsym(mpi, "MPI_Finalize"))();
        }""")
    succeed("cc", *SANITIZER_FLAGS, "app.c", "-o", "app", "-ldl")
    done = poptrace("record", "-o", "trace", "--", *mpi.launcher(2), "./app", shared_mpi_of("real.so"))
    assert_one_warning(done, "through a dlopen handle")
    assert not os.path.exists("trace")
