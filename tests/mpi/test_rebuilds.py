"""Binaries that are built again while they run, or before their journals are read."""
import os
import shutil

from support import mpi, tools

NO_BUILD_ID = "-Wl,--build-id=none"
INSTRUMENTED = "-finstrument-functions"
FUNCTIONS = ["--functions", "ring,renamed"]


class Rebuilds(mpi.Case):
    def place(self, name, *flags, change="-Dring=renamed"):
        """Puts one build at `name` and another at `newer`."""
        shutil.copy(self.mpi.build("process.c", *flags), name)
        shutil.copy(self.mpi.build("process.c", *flags, change), "newer")

    def remarks(self):
        return [line for line in self.analyze("trace")["warnings"] if "rebuilt" in line]

    def assert_has_lines(self):
        sites = [site["site"] for site in self.info("trace")["sites"]]
        self.assertEqual(sorted(site.split(":")[0] for site in sites), ["ring (scenario.h"] + ["run_scenario (scenario.h"] * 2)
        self.assertEqual(self.remarks(), [])

    def assert_has_addresses(self, name):
        self.assertEqual([site["site"].split("+0x")[0] for site in self.info("trace")["sites"]], [name] * 3)
        self.assert_warns(self.analyze("trace"), os.path.realpath(name), "no source lines", "rebuilt")

    def test_a_program_that_is_replaced_while_it_runs_keeps_its_names(self):
        for flags, change in ([], "-Dring=renamed"), ([NO_BUILD_ID], "-O2"):
            self.place("app", INSTRUMENTED, *flags, change=change)
            self.record(1, "./app", "replaced", "newer", "app", options=["--force", *FUNCTIONS])
            self.assert_has_lines()
            self.assertEqual(self.info("trace")["regions"], [{"name": "ring", "count": 1}])

    def test_a_program_that_is_gone_is_still_named(self):
        self.place("app")
        self.record(1, "./app", "replaced", "newer", "app", options=["--defer"])
        os.remove("app")
        self.assert_has_addresses("app")

    def test_another_build_lends_no_lines(self):
        for flags in [], [NO_BUILD_ID]:
            self.place("app", *flags, change="-O2")
            self.record(1, "./app", "plain", options=["--force", "--defer"])
            shutil.copytree("trace", "unread", symlinks=True)
            self.assert_has_lines()
            shutil.rmtree("trace")
            os.rename("unread", "trace")
            os.rename("newer", "app")
            self.assert_has_addresses("app")

    def test_a_library_that_is_replaced_lends_no_names(self):
        self.place("libapp.so", INSTRUMENTED, "-shared", "-fPIC")
        self.succeed(self.mpi.compiler, "-o", "app", "-L.", "-lapp", f"-Wl,-rpath,{os.getcwd()}", "-Wl,--no-as-needed")
        self.record(1, "./app", "replaced", "newer", "libapp.so", options=FUNCTIONS)
        self.assert_has_addresses("libapp.so")
        self.assertEqual(self.info("trace")["regions"], [])
        self.assert_warns(self.analyze("trace"), "--functions", "libapp.so", "rebuilt")


tools.main()
