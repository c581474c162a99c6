"""A damaged trace gives figures that are marked, or a refusal. Never a table that looks whole."""
import gzip
import json
import pathlib
import re

from support import tools


class Damage(tools.Case):
    def setUp(self):
        super().setUp()
        self.random("run", 5, 150)

    def assert_noticed(self, trace, name):
        """True if there are figures."""
        done = tools.run(tools.POPTRACE, "analyze", "--format", "json", trace)
        self.assertIn(done.returncode, (0, 1), done.stderr)
        self.assertIn(name, done.stderr)
        if done.returncode == 0:
            self.assertFalse(json.loads(done.stdout)["runs"][0]["complete"], done.stderr)
        return done.returncode == 0

    def cut_everywhere(self, file, trace, spare=0):
        whole = file.read_bytes()
        sizes = {*range(0, 24), *range(0, len(whole), 1 + len(whole) // 60), *range(max(len(whole) - 12, 0), len(whole))}
        with_figures = 0
        for size in sorted(size for size in sizes if size < len(whole) - spare):
            file.write_bytes(whole[:size])
            with self.subTest(file=file.name, size=size):
                with_figures += self.assert_noticed(trace, file.name)
        file.write_bytes(whole)
        return with_figures

    def test_a_missing_rank(self):
        pathlib.Path("run/traces/1.evt").unlink()
        self.assertTrue(self.assert_noticed("run", "1.evt"))
        self.assert_warns(self.analyze("run"), "the figures cover", "ranks")

    def test_missing_local_definitions(self):
        pathlib.Path("run/traces/1.def").unlink()
        self.assertTrue(self.assert_noticed("run", "1.def"))

    def test_an_archive_without_definitions_is_not_taken_for_its_neighbour(self):
        self.poptrace("convert", self.script("small", tools.SMALL_RUN), "-o", "run/other.otf2")
        pathlib.Path("run/other.def").unlink()
        self.refuse(["analyze", "run/other.otf2"], "other.def")

    def test_an_event_file_cut_anywhere(self):
        events = pathlib.Path("run/traces/1.evt")
        self.assertGreater(self.cut_everywhere(events, "run"), 50)
        events.write_bytes(events.read_bytes()[:1000])
        self.assert_warns(self.analyze("run"), "the figures cover", "% of")

    def test_definitions_cut_anywhere(self):
        self.cut_everywhere(pathlib.Path("run/traces.def"), "run")
        self.cut_everywhere(pathlib.Path("run/traces/0.def"), "run")

    def test_paraver_cut_anywhere(self):
        self.poptrace("convert", "run", "-o", "own.prv")
        own = pathlib.Path("own.prv")
        # The last line only tells viewers that the program ends, which the line before has said.
        self.assertGreater(self.cut_everywhere(own, own, spare=len(own.read_bytes().splitlines()[-1]) + 2), 20)
        packed = pathlib.Path("other.prv.gz")
        packed.write_bytes(gzip.compress(self.as_extrae("run", "other.prv").read_bytes()))
        self.assertGreater(self.cut_everywhere(packed, packed), 20)

    def test_a_pack_that_is_cut_or_has_a_flipped_byte(self):
        self.poptrace("convert", "run", "-o", "run.poppack")
        pack = pathlib.Path("run.poppack")
        self.assertEqual(self.cut_everywhere(pack, pack), 0)
        whole = pack.read_bytes()
        for at in *range(48), *range(48, len(whole), 53):
            pack.write_bytes(whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1:])
            self.refuse(["analyze", pack], "run.poppack", "damaged")

    def test_ids_that_are_not_defined(self):
        events = pathlib.Path(self.script("small", "ranks 2; comm 0 1; 0 10 20 MPI_Send send:1 comm=1 tag=77;"
                                                   "1 5 30 MPI_Recv recv:0 comm=1 tag=77"),
                              "traces/0.evt")
        whole = events.read_bytes()
        # OTF2 stores a small number as its length and its byte: peer, communicator and tag, or an Enter's region.
        for what, old, new in (("peer", rb"\x01\x01(\x01\x01\x01M)", b"\x01\x09\\1"), ("communicator", rb"\x01\x01(\x01M)", b"\x01\x09\\1"),
                               ("region", rb"(?s)(\x0c\x01).(?=\x0e)", b"\\1\x63")):
            changed, count = re.subn(old, new, whole)
            self.assertEqual(count, 1, what)
            events.write_bytes(changed)
            self.assertTrue(self.assert_noticed("small", f"0.evt uses {what}"))

    def test_a_missing_collective_is_not_blamed_on_the_clocks(self):
        calls = [f"{rank} {at}900 {at + 1}000 MPI_Barrier coll" for rank in (0, 1) for at in range(1, 9) if (rank, at) != (1, 4)]
        figures = self.analyze(self.script("lacking", ";".join(["ranks 2", *calls])))
        self.assertEqual((figures["runtime_s"], figures["serialization_efficiency"]), (9e-3, None))
        self.assertNotIn("repaired", " ".join(figures["warnings"]))

    def test_limits_are_refused_at_once(self):
        for name, text, phrase in (("ranks.prv", "#Paraver (01/01/2020 at 00:00):100_ns:0:1:2000000000(1:1)\n", "limit"),
                                   ("threads.prv", "#Paraver (01/01/2020 at 00:00):100_ns:0:1:1(2000000000:1)\n", "limit"),
                                   ("line.prv", "#Paraver (01/01/2020 at 00:00):100_ns:0:1:1(1:1)\n2" + ":1" * (40 << 20), "line")):
            pathlib.Path(name).write_text(text)
            self.refuse(["analyze", name], name, phrase)
        self.script("deep", "ranks 1;" + "0 1 1 enter:down;" * 70000)
        self.refuse(["analyze", "deep"], "nests regions deeper")


tools.main()
