"""compare: its figures, its sense of noise, and its thresholds."""
import pathlib

from support import model, tools


class Compare(tools.Case):
    def version(self, name, slow=100, line=7, ranks=2, steps=10, scale=1):
        run = model.Run(ranks)
        for step in range(steps):
            run.compute(lambda rank: scale * (slow if rank == 0 else 100))
            run.collective(site=f"solve.c:{line}", cost=0)
            run.compute(scale * 50)
            run.collective("MPI_Barrier", f"check.c:{line + 1}", cost=0)
        return self.script(name, f"{run}; node 0 a; node 1 a; track 0 0 package 0:0 10000:1000000")

    def save(self, name, *arguments):
        pathlib.Path(name).write_text(self.poptrace("analyze", "--format", "json", *arguments).stdout)
        return name

    def changes(self, *arguments):
        return {change["phase"] or change["figure"]: change for change in self.document("compare", *arguments)["changes"]}

    def status(self, *arguments):
        return tools.run(tools.POPTRACE, "compare", *arguments).returncode

    def test_what_changed_although_lines_moved(self):
        old, new = self.version("old"), self.version("new", slow=150, line=20)
        changes = self.changes(old, new)
        self.assertEqual(changes, self.changes(self.save("old.json", old), self.save("new.json", new)))
        for key, before, after, verdict in (
                ("runtime_s", 1.5e-3, 2e-3, "worse"), ("load_balance", 1, 0.875, "worse"), ("transfer_efficiency", 1, 1, "same"),
                ("energy_j", 0.15, 0.2, "worse"), ("core_hours", 3e-3 / 3600, 4e-3 / 3600, "worse"),
                ("from MPI_Barrier in check.c to MPI_Allreduce in solve.c", 1e-3, 1.25e-3, "worse"),
                ("from MPI_Allreduce in solve.c to MPI_Barrier in check.c", 5e-4, 5e-4, "same")):
            self.assertEqual((round(changes[key]["old"] / before, 9), round(changes[key]["new"] / after, 9), changes[key]["verdict"]),
                             (1, 1, verdict), key)
        self.assertIn("| Load balance | 100.0% | 87.5% | -12.5 points | worse |",
                      self.poptrace("compare", "--format", "markdown", old, new).stdout)

    def test_thresholds(self):
        old, new = self.version("old"), self.version("new", slow=150)
        for options, expected in (("--fail-below parallel_efficiency=0.8", 0), ("--fail-below parallel_efficiency=90%", 3),
                                  ("--fail-drop 5%", 3), ("--fail-drop 40%", 0), ("--fail-drop transfer_efficiency=1%", 0),
                                  ("--fail-below parallel_efficiency=80", 2), ("--fail-below speed=1", 2), ("--fail-below ipc=1", 1),
                                  ("--fail-below flop_per_s=2e9", 1), ("--fail-drop io_s=5%", 2), ("--fail-below runtime_s=1", 2)):
            self.assertEqual(self.status(*options.split(), old, new), expected, options)
        self.assertEqual(self.status("--fail-drop", "5%", new, old), 0)

    def test_noise_is_no_change(self):
        sides = {side: ",".join(self.version(f"{side}{slow}", slow) for slow in lengths)
                 for side, lengths in (("old", (100, 130, 160)), ("same", (120, 150, 165)), ("slow", (300, 310, 330)))}
        runtime = self.changes(sides["old"], sides["same"])["runtime_s"]
        self.assertEqual((runtime["verdict"], runtime["old_runs"], round(1e6 * runtime["old_deviation"])), ("noise", 3, 300))
        self.save("old.json", *sides["old"].split(","))
        self.assertEqual([self.status("--fail-drop", "5%", "old.json", new) for new in (sides["same"], sides["slow"], "same165")],
                         [0, 3, 0])
        self.assertIn("scatter too much", self.poptrace("compare", "--fail-drop", "5%", sides["old"], sides["same"]).stderr)

    def test_sizes_are_paired(self):
        for name, ranks in ("a2", 2), ("a4", 4), ("b4", 4), ("b8", 8), ("b16", 16):
            self.version(name, ranks=ranks)
        document = self.document("compare", "a2,a4", "b4,b8")
        self.assertEqual(({change["ranks"] for change in document["changes"]}, len(document["warnings"])), ({4}, 2))
        self.assertAlmostEqual(self.changes("a2", "b8")["core_hours"]["change"], 3)
        self.assertIn("From 2 ranks to 8 ranks", self.poptrace("compare", "a2", "b8").stdout)
        self.refuse(["compare", "a2,a4", "b8,b16"], "no size in common")

    def test_a_run_that_was_cut_passes_no_threshold(self):
        old, new = self.version("old"), self.version("new", slow=300, steps=100)
        events = pathlib.Path("new/traces/0.evt")
        events.write_bytes(events.read_bytes()[:200])
        for side in new, self.save("new.json", new):
            self.assertNotIn("runtime_s", self.changes(old, side))
            self.refuse(["compare", "--fail-drop", "5%", old, side], "lacks a part of its run")

    def test_scalability_has_one_reference_and_one_scaling(self):
        """At 4 ranks the new version takes as long as at 2, which alone would pass for perfect weak scaling."""
        for name, ranks, scale in ("old1", 1, 3), ("old2", 2, 1), ("old4", 4, 0.5), ("new2", 2, 1), ("new4", 4, 1):
            self.save(f"{name}.json", self.version(name, ranks=ranks, scale=scale))
        for sides in ("old1,old2,old4", "new2,new4"), ("old2.json,old4.json", "new2.json,new4.json"):
            self.assertEqual([(change["old"], change["new"]) for change in self.document("compare", *sides)["changes"]
                              if change["figure"] == "computation_scalability"], [(1, 1), (1, 0.5)])
        self.refuse(["compare", "--fail-drop", "computation_scalability=5%", "old4", "new4"], "two sizes")

    def test_the_order_of_repetitions_does_not_matter(self):
        for name, ranks, scale in ("a", 2, 1), ("b", 2, 1.1), ("c", 4, 0.5), ("d", 4, 0.501):
            self.version(name, ranks=ranks, scale=scale)
        self.assertEqual({change["verdict"] for change in self.document("compare", "a,b,c,d", "b,a,c,d")["changes"]}, {"same"})

    def test_windows_must_agree(self):
        old, new = self.version("old", steps=40), self.version("new", scale=2, steps=10)
        self.refuse(["compare", "--window", "auto", self.save("old.json", old), new], "the default options", "--window auto")
        self.refuse(["compare", "--window", "0:1ms", self.save("part.json", "--window", "0:2ms", old), new], "0s:0.002s", "0s:0.001s")
        changes = self.changes("--window", "auto", old, new)
        self.assertNotIn("runtime_s", changes)
        self.assertEqual((changes["period_s"]["verdict"], round(changes["period_s"]["change"])), ("worse", 1))
        self.assertEqual([self.status("--window", "auto", "--fail-drop", what, old, new) for what in ("5%", "runtime_s=5%")], [3, 1])

    def test_a_floor_holds_for_sizes_that_are_new(self):
        sides = self.version("a2"), f'a2,{self.version("b4", slow=900, ranks=4)}'
        self.assertEqual([self.status(*option.split(), *sides) for option in ("--fail-below load_balance=0.8", "--fail-drop 1%")], [3, 0])

    def test_saved_files_as_they_come(self):
        self.assertIn("runtime_s", self.changes(tools.SOURCE / "tests/stored/analyze-1.json", self.version("new")))
        text = pathlib.Path(self.save("saved.json", "new")).read_bytes()
        pathlib.Path("saved.json").write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
        self.assertEqual({change["verdict"] for change in self.changes("saved.json", "new").values()}, {"same"})
        for content, cause in (text[:200], "line"), (b'{"schema": 1}', "not what"), (b'{"schema": 2}', "later poptrace"):
            pathlib.Path("saved.json").write_bytes(content)
            self.refuse(["compare", "saved.json", "new"], "saved.json", cause)
        self.refuse(["compare", self.save("additive.json", "--model", "additive", "new"), "new"], "additive")


tools.main()
