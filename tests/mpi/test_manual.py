"""Runs the commands that the README and the tutorial give, and opens real reports in a browser."""
import os
import pathlib
import re
import shutil

from support import browser, mpi, tools

MELT = pathlib.Path("/usr/share/lammps/examples/melt/in.melt")


class Manual(mpi.Case):
    def follow(self, page):
        """All its shell blocks but those of quickstart, which is what runs the tests."""
        blocks = re.findall(r"```sh\n(.*?)```", (tools.SOURCE / page).read_text(), re.S)
        os.mkdir("bin")
        for name in "mpirun", "mpicc":
            pathlib.Path("bin", name).write_text(f'#!/bin/sh\nexec {self.mpi.tool(name)} "$@"\n')
            os.chmod(f"bin/{name}", 0o755)
        return self.succeed("sh", "-ec", "".join(block for block in blocks if "quickstart" not in block), env={
            "PATH": f"{os.path.abspath('bin')}:{tools.BUILD}:{os.environ['PATH']}", "EXAMPLE_SLEEPS": "1",
            "OMPI_MCA_rmaps_base_oversubscribe": "1", "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe"}).stdout

    def test_the_readme(self):
        if not shutil.which("lmp") or not MELT.exists():
            self.skipTest("LAMMPS and its examples are not installed")
        shutil.copy(MELT, ".")
        self.assertIn("Load balance", self.follow("README.md"))
        browser.check_report(self, "report.html", "scaling", "profile", "memory")

    def test_the_tutorial(self):
        os.symlink(tools.SOURCE / "examples", "examples")
        output = self.follow("doc/tutorial.md")
        self.assertRegex(output, r"\d\. Load imbalance: ")
        self.assertRegex(output, r"Load balance .* better")

    def test_a_hybrid_report(self):
        if not (tools.BUILD / "gomp/libgomp.so.1").exists():
            self.skipTest("built without libomp")
        program = self.mpi.build(tools.SOURCE / "examples/threads.c", "-O2", "-fopenmp", base="gcc")
        self.record(2, program, "uneven", options=["--openmp"], env={"OMP_NUM_THREADS": "2", "EXAMPLE_SLEEPS": "1", "KMP_BLOCKTIME": "0"})
        self.poptrace("report", "trace", "-o", "report.html")
        browser.check_report(self, "report.html", "threads")


class Help(tools.Case):
    def test_each_command_has_examples_a_man_page_and_completion(self):
        def completed(*words):
            return self.succeed("bash", "-c", '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _poptrace "$1"; echo "${COMPREPLY[@]}"',
                                tools.SOURCE / "data/completion/poptrace", tools.POPTRACE, *words).stdout.split()
        commands = completed("")[:-2]
        self.assertEqual(len(commands), 11)
        for command in commands:
            self.assertRegex(self.poptrace(command, "--help").stdout, rf"Examples?:\n +poptrace {command} ")
            page = (tools.BUILD / f"man/poptrace-{command}.1").read_text().replace("\\-", "-")
            self.assertEqual(re.findall(r"(?m)^\.B (?:-., )?(--[a-z-]+)", page), completed(command, "-"))
        self.assertEqual(completed("analyze", "--format", "ma"), ["markdown"])

    def test_links_of_the_manual_lead_somewhere(self):
        for page in *tools.SOURCE.glob("*.md"), *tools.SOURCE.glob("doc/*.md"):
            for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text()):
                self.assertTrue((page.parent / target).exists(), f"{page}: {target}")


tools.main()
