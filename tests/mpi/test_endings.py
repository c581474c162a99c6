"""MPI that ends in a signal handler, or ends and starts again."""
import re

from support import mpi, tools


class Handlers(mpi.Case):
    def interrupted(self, *flags):
        library = self.mpi.build("interrupting.c", "-D_GNU_SOURCE", "-shared", "-fPIC", *flags)
        done = tools.run(tools.POPTRACE, "record", "-o", "trace", "--", "timeout", 60, "env", f"LD_PRELOAD={library}",
                         self.mpi.build("process.c"), "handler")
        self.assertEqual(done.returncode, 7, done.stderr)
        self.assertGreaterEqual(self.calls("trace")["MPI_Barrier"], 999)
        return self.analyze("trace")

    def test_finalize_amid_a_write_of_the_journal(self):
        self.assert_warns(self.interrupted(), "did not finish")

    def test_finalize_amid_a_call(self):
        self.assert_warns(self.interrupted("-DIN_CALL"), "called by a signal or error handler")


class Sessions(mpi.Case):
    def check(self, letters):
        program = self.mpi.build("session.c")
        if tools.run(program, "").returncode == 77:
            self.skipTest("the library has no sessions")
        if len(letters.strip("x")) > 1 and re.search(r"Version: +4\.0", self.succeed(self.mpi.tool("mpirun"), "--version").stdout):
            self.skipTest("MPICH 4.0 cannot be started again")
        self.record_unharmed(2, program, letters)
        if letters.endswith("x"):
            self.poptrace("recover", "trace")
        self.assert_whole(messages=2 * len(letters.strip("x")))
        calls = self.calls("trace")
        self.assertEqual([calls.get(name, 0) for name in ("MPI_Session_finalize", "MPI_Finalize")],
                         [2 * letters.count("s"), 2 * letters.count("w")])

    def test_a_session_without_init(self):
        self.check("s")

    def test_a_process_that_ends_without_exit_handlers(self):
        self.check("sx")

    def test_init_in_a_program_that_might_start_a_session(self):
        self.check("w")

    def test_one_session_after_another(self):
        self.check("sss")

    def test_init_after_a_session(self):
        self.check("sw")

    def test_a_session_after_finalize(self):
        self.check("ws")


mpi.for_each_library(globals())
tools.main()
