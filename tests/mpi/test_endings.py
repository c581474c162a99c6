"""MPI that ends in a signal handler, or ends and starts again."""
import pytest

from support.checks import assert_complete_recording, assert_warns
from support.tools import POPTRACE, analyze, call_counts, poptrace, run


@pytest.mark.parametrize("flags, warning", [
    pytest.param([], "did not finish", id="amid-a-write-of-the-journal"),
    pytest.param(["-DIN_CALL"], "called by a signal or error handler", id="amid-a-call")])
def test_finalize_in_a_signal_handler(mpi, flags, warning):
    interrupting = mpi.build("interrupting.c", "-D_GNU_SOURCE", "-shared", "-fPIC", *flags)
    done = run(POPTRACE, "record", "-o", "trace", "--", "timeout", 60, "env", f"LD_PRELOAD={interrupting}",
               mpi.build("process.c"), "handler")
    assert done.returncode == 7, done.stderr
    assert call_counts("trace")["MPI_Barrier"] >= 999
    assert_warns(analyze("trace"), warning)


def require_sessions(mpi):
    if not mpi.header_says("MPI_VERSION >= 4 || defined(MPI_SESSION_NULL)"):
        pytest.skip(f"this {mpi.name} has no sessions")


# The letters are the argument of session.c: s is a session, and w is MPI_Init.
@pytest.mark.parametrize("letters", [
    pytest.param("s", id="session-without-init"),
    pytest.param("w", id="init-in-a-program-that-might-start-a-session"),
    pytest.param("sss", id="one-session-after-another"),
    pytest.param("sw", id="init-after-a-session"),
    pytest.param("ws", id="session-after-finalize")])
def test_sessions(mpi, letters):
    sessions, inits = letters.count("s"), letters.count("w")
    require_sessions(mpi)
    if sessions + inits > 1 and mpi.header_says("defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40100000"):
        pytest.skip("MPICH 4.0 cannot be started again")
    mpi.record_unharmed(2, mpi.build("session.c"), letters)
    assert_complete_recording(messages=2 * (sessions + inits))
    calls = call_counts("trace")
    assert calls.get("MPI_Session_finalize", 0) == 2 * sessions
    assert calls.get("MPI_Finalize", 0) == 2 * inits


def test_sessions_end_without_exit_handlers(mpi):
    """There is no launcher, as that of MPICH 5 takes _exit for a crash and kills any rank that is still running."""
    require_sessions(mpi)
    done = poptrace("record", "-o", "trace", "--", mpi.build("session.c"), "sx")
    assert done.stdout == "got 0\n"
    poptrace("recover", "trace")
    assert_complete_recording(messages=1)
    assert call_counts("trace")["MPI_Session_finalize"] == 1
