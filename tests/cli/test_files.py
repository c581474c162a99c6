"""Files as people hand them over give the result of clean ones, and stored files keep opening."""
import gzip
import json
import os
import pathlib
import shutil
import tarfile

from support import tools


class Files(tools.Case):
    def setUp(self):
        super().setUp()
        self.script("run", tools.SMALL_RUN)
        self.clean = self.analyze("run")

    def test_paraver_text_in_any_dress(self):
        self.as_extrae("run", "clean.prv")
        self.assert_same_factors(self.analyze("clean.prv"), self.clean)
        changes = {"crlf": lambda text: text.replace(b"\n", b"\r\n"), "bom": lambda text: b"\xef\xbb\xbf" + text,
                   "blank": lambda text: b"\n" + text.replace(b"\n", b"\n\n"), "open": lambda text: text.rstrip(b"\n"),
                   "comments": lambda text: text.replace(b"\n2:", b"\n# a remark\n2:")}
        for name, change in changes.items():
            for extension in ".prv", ".pcf", ".row":
                pathlib.Path(name + extension).write_bytes(change(pathlib.Path("clean" + extension).read_bytes()))
            with self.subTest(name):
                self.assertEqual({**self.analyze(f"{name}.prv"), "trace": ""}, {**self.analyze("clean.prv"), "trace": ""})

    def test_names_do_not_matter(self):
        text = self.as_extrae("run", "clean.prv").read_bytes()
        pathlib.Path("hidden.prv").write_bytes(gzip.compress(text))
        pathlib.Path("LOUD.PRV.GZ").write_bytes(gzip.compress(text))
        shutil.copytree("run", "r\u00e9sum\u00e9 of runs")
        shutil.copytree("run", "loud")
        os.rename("loud/traces.otf2", "loud/traces.OTF2")
        self.poptrace("convert", "run", "-o", "RUN.POPPACK")
        for path in "hidden.prv", "LOUD.PRV.GZ", "run/", "run/traces.otf2", "r\u00e9sum\u00e9 of runs/", "loud", "RUN.POPPACK":
            with self.subTest(path):
                self.assert_same_factors(self.analyze(path), self.clean)

    def test_a_read_only_folder(self):
        shutil.copytree(tools.SOURCE / "tests/stored/journal-1", "run/unfinished", symlinks=True)
        script = 'mount --bind run run && mount -o remount,ro,bind run && exec "$@"'
        shut = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
        if tools.run(*shut, "true").returncode:
            self.skipTest("no file system can be mounted here")
        for path in "run", "run/unfinished":
            figures = json.loads(self.succeed(*shut, tools.POPTRACE, "analyze", "--format", "json", path).stdout)["runs"][0]
            self.assert_same_factors(figures, self.analyze(path))

    def test_a_decimal_comma(self):
        if not shutil.which("localedef") or tools.run("localedef", "-i", "de_DE", "-f", "UTF-8", "./de_DE.UTF-8").returncode:
            self.skipTest("no German locale can be made here")
        german = {"LOCPATH": os.getcwd(), "LC_ALL": "de_DE.UTF-8"}
        self.assertEqual(self.succeed("locale", "decimal_point", env=german).stdout, ",\n")
        for form in "text", "json", "csv":
            command = "analyze", "--window", "0.02ms:0.1ms", "--format", form, "run"
            self.assertEqual(self.poptrace(*command, env=german).stdout, self.poptrace(*command).stdout)

    def test_an_archive_of_a_trace_must_be_unpacked(self):
        with tarfile.open("run.tar.gz", "w:gz") as archive:
            archive.add("run")
        self.refuse(["analyze", "run.tar.gz"], "run.tar.gz", "unpack")

    def test_every_stored_version_opens_with_its_figures(self):
        expected = json.loads((tools.SOURCE / "tests/stored/figures.json").read_text())
        shutil.copytree(tools.SOURCE / "tests/stored", "stored", symlinks=True, copy_function=shutil.copyfile)
        self.succeed("chmod", "-R", "u+w", "stored")
        self.assertEqual(sorted([*expected, "figures.json", "analyze-1.json"]), sorted(os.listdir("stored")))
        for name, figures in expected.items():
            found = self.analyze(f"stored/{name}")
            self.assertEqual({key: found[key] for key in figures}, figures, name)


tools.main()
