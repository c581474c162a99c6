"""Each call reaches the function that it would have reached without the recorder."""
import os
import pathlib
import re

from support import mpi, tools

SOURCE = mpi.PROGRAMS / "plugins.c"


class Plugins(mpi.Case):
    def setUp(self):
        super().setUp()
        self.succeed("cc", *tools.SANITIZER_FLAGS, "-DHOST", SOURCE, "-o", "host", "-ldl")
        self.plugin("serial", "-DSERIAL", "-DSTAND_INS=2")
        self.plugin("real", "-DREAL", compiler=self.mpi.compiler)

    def plugin(self, name, *flags, compiler="cc"):
        self.succeed(compiler, "-O2", "-shared", "-fPIC", SOURCE, "-Wl,--no-as-needed", *flags, "-o", f"{name}.so")

    def check_alone(self, words, expected):
        self.assertEqual(self.succeed("./host", *words.split()).stdout, expected)
        done = self.poptrace("record", "-o", "trace", "--", "./host", *words.split())
        self.assertEqual(done.stdout, expected)
        return done

    def check_beside_mpi(self, words, barriers):
        done = self.record_unharmed(2, "./host", *words.split(), options=["--force"])
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(self.calls("trace"), {"MPI_Init": 2, "MPI_Barrier": 2 * barriers, "MPI_Finalize": 2})
        return done.stdout

    def test_a_serial_library_with_its_own_stand_ins(self):
        for mode in "now", "lazy", "global":
            done = self.check_alone(f"{mode}:./serial.so serial_solve serial_end", "serial_solve 42\nserial_end 7\n")
            self.assertRegex(done.stderr, r"^[^\n]*serial stand-in, in serial.so[^\n]*\n$")

    def test_a_first_call_that_leaves_no_return_address(self):
        for mode in "now", "lazy":
            self.check_alone(f"{mode}:./serial.so serial_meet", "serial_meet 42\n")

    def test_stand_ins_in_a_library_that_the_caller_is_not_linked_with(self):
        self.plugin("caller", "-DSERIAL")
        self.plugin("stand_ins", "-DSTAND_INS=3")
        self.plugin("both", "./caller.so", "./stand_ins.so")
        self.check_alone("now:./both.so serial_solve", "serial_solve 43\n")

    def test_two_serial_libraries_side_by_side_and_one_after_the_other(self):
        self.plugin("other", "-DSERIAL", "-DSTAND_INS=5", "-Wl,-z,now,-z,relro", "-fno-plt")
        self.check_alone("now:./serial.so serial_meet now:./other.so serial_meet close serial_meet close now:./other.so serial_meet",
                         "".join(f"serial_meet {value}\n" for value in (42, 45, 42, 45)))

    def test_stand_ins_beside_real_mpi(self):
        for loading in "now:./serial.so now:./real.so", "now:./real.so now:./serial.so", "now:./serial.so global:./real.so", \
                "lazy:./real.so now:./serial.so":
            printed = self.check_beside_mpi(f"{loading} real_start real_meet serial_meet serial_solve real_meet serial_end real_end", 2)
            self.assertEqual(printed.count("serial_meet 42"), 2, loading)

    def test_stand_ins_that_are_called_before_real_mpi(self):
        for mode in "now", "lazy":
            self.check_beside_mpi(f"{mode}:./serial.so {mode}:./real.so serial_meet real_start serial_meet real_meet real_end", 1)

    def test_stand_ins_give_way_to_real_mpi_that_is_global_before_them(self):
        self.succeed("cc", "-c", "-fPIC", "-DSTAND_INS=2", SOURCE, "-o", "stand_ins.o")
        self.plugin("fallback", "-DREAL", "stand_ins.o", compiler=self.mpi.compiler)
        self.check_beside_mpi("global:./real.so real_start now:./fallback.so real_meet real_end", 1)

    def test_global_stand_ins_stay_loaded_for_their_user(self):
        self.plugin("caller", "-DSERIAL")
        self.plugin("stand_ins", "-DSTAND_INS=3")
        self.check_alone("global:./stand_ins.so now:./caller.so serial_meet close-first serial_meet", "serial_meet 43\n" * 2)

    def test_a_constructor_waits_for_a_thread_that_calls_mpi(self):
        self.plugin("waiting", "-DREAL", "-DWAITING", "-pthread", compiler=self.mpi.compiler)
        self.check_beside_mpi("now:./serial.so now:./real.so real_start real_meet now:./waiting.so real_end", 2)

    def test_an_error_of_the_loader_outlasts_a_call(self):
        self.succeed(self.mpi.compiler, *tools.SANITIZER_FLAGS, "-DHOST", SOURCE, "-Wl,--no-as-needed", "-o", "linked", "-ldl")
        for host in "./host", "./linked":
            done = self.record(1, host, "now:./real.so", "real_start", "real_meet", "real_keeps_error", "real_end", options=["--force"])
            self.assertIn("real_keeps_error 1", done.stdout, host)

    def test_a_weak_reference_to_mpi_stays_null(self):
        self.check_alone("probe", "has MPI 0\n")

    def test_calls_through_a_handle_are_named_as_the_cause(self):
        library = re.search(r"lib(?:mpi|mpich)\.so\S* => (\S+)", self.succeed("ldd", "real.so").stdout)[1]
        pathlib.Path("app.c").write_text('#include <dlfcn.h>\nint main(int argc, char **argv) { void *mpi = dlopen(argv[1], RTLD_NOW);'
                                         '((int (*)(void *, void *))dlsym(mpi, "MPI_Init"))(0, 0);'
                                         'return ((int (*)(void))dlsym(mpi, "MPI_Finalize"))(); }')
        self.succeed("cc", *tools.SANITIZER_FLAGS, "app.c", "-o", "app", "-ldl")
        done = self.poptrace("record", "-o", "trace", "--", *self.mpi.launcher(2), "./app", library)
        self.assertEqual(len(mpi.warnings_in(done)), 1, done.stderr)
        self.assertIn("through a dlopen handle", done.stderr)
        self.assertFalse(os.path.exists("trace"))


mpi.for_each_library(globals())
tools.main()
