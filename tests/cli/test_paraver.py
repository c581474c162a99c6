"""What Extrae and Paraver's tools leave out of a file is made up for, or said."""
import pathlib

from support import tools

HEADER = "#Paraver (01/01/2020 at 00:00):100_ns:1(2):1:2(1:1,1:1),1\nc:1:1:2:1:2\n"
CUTTER = "#20200101000000:CUTTER:ORIGINAL:whole.prv:0:100\n"
MESSAGE = "3:1:1:1:1:60:60:2:1:2:1:20:70:8:0\n"


def rank(task, enter, call, counters=("", ""), kind=50000001):
    """Computes from 0 to `enter`, is in a call until 70, and computes until 100."""
    who = f"{task}:1:{task}:1"
    return [(0, f"1:{who}:0:{enter}:1\n"), (enter, f"1:{who}:{enter}:70:3\n2:{who}:{enter}:{kind}:{call}{counters[0]}\n"),
            (70, f"1:{who}:70:100:1\n2:{who}:70:{kind}:0\n"), (100, f"2:{who}:100:40000001:0{counters[1]}\n")]


def body(*records):
    return "".join(text for _, text in sorted(records))


EXCHANGE = rank(1, 60, 1) + rank(2, 20, 2)


class Omissions(tools.Case):
    def figures(self, text, labels=""):
        pathlib.Path("run.prv").write_text(text)
        pathlib.Path("run.pcf").write_text(labels)
        return self.analyze("run.prv")

    def test_messages_without_their_records_leave_no_replay(self):
        whole = self.figures(HEADER + body(*EXCHANGE, (60, MESSAGE)))
        self.assertEqual((whole["warnings"], whole["ideal_runtime_s"]), ([], 90e-9))
        bare = self.figures(HEADER + body(*EXCHANGE))
        self.assertEqual((bare["load_balance"], bare["serialization_efficiency"]), (whole["load_balance"], None))
        self.assert_warns(bare, "no communication records")

    def test_a_header_that_ends_early_loses_no_message(self):
        self.assertEqual(self.figures(HEADER.replace("100_ns", "50_ns") + body(*EXCHANGE, (60, MESSAGE)))["messages"], 1)

    def test_a_cutters_file_that_is_cut_at_a_line_end(self):
        self.assertTrue(self.figures(HEADER + CUTTER + body(*EXCHANGE, (60, MESSAGE)))["complete"])
        cut = self.figures(HEADER + CUTTER + body(*(record for record in EXCHANGE if record[0] < 70)))
        self.assertFalse(cut["complete"])
        self.assert_warns(cut, "cut short")

    def test_collectives_that_cannot_be_followed_are_named(self):
        figures = self.figures(HEADER + body(*rank(1, 60, 200, kind=50000002), *rank(2, 20, 200, kind=50000002)),
                               "EVENT_TYPE\n9 50000002 MPI\nVALUES\n200 MPI_Iallreduce\n")
        self.assert_warns(figures, "in 2 such calls")

    def test_of_two_calls_that_begin_on_a_line_the_last_one_counts(self):
        labels = "EVENT_TYPE\n9 50000002 MPI\nVALUES\n8 MPI_Barrier\n200 MPI_Neighbor_alltoall\n201 MPI_Ibarrier\n"

        def ideal_runtime(calls):
            records = rank(1, 60, calls + ":50100004:1", kind=50000002) + rank(2, 20, calls + ":50100004:1", kind=50000002)
            text = body(*records).replace("1:1:1:1:1:70:100:1", "1:1:1:1:1:70:80:1").replace("2:1:1:1:1:100:40000001:0\n", "")
            return self.figures(HEADER + text, labels)["ideal_runtime_s"]
        for other in "200", "201":
            self.assertEqual((ideal_runtime(f"8:50000002:{other}"), ideal_runtime(f"{other}:50000002:8")), (70e-9, 90e-9))

    def test_a_missing_counter_is_zero_unless_its_set_was_off(self):
        both = ":42000050:{}:42000059:{}".format
        records = [*rank(1, 60, 1, (both(120, 60), both(60, 30))), *rank(2, 20, 2, (both(40, 20), ":42000059:30")), (60, MESSAGE),
                   (0, "2:2:1:2:1:0:41999999:1\n")]
        one_set = self.figures(HEADER + body(*records))
        self.assertEqual((one_set["instructions"], one_set["warnings"]), (220, []))
        figures = self.figures(HEADER + body(*records, (70, "2:2:1:2:1:70:41999999:2\n")))
        self.assertEqual((figures["ipc"], figures["instructions"]), (2, None))
        self.assert_warns(figures, "some bursts lack these: PAPI_TOT_INS")

    def test_calls_and_functions_stay_what_they_are_in_otf2(self):
        """Rank 0 starts inside a call that has no name, and rank 1 has a function that is named like one of MPI's."""
        original = self.figures(HEADER + CUTTER + "1:1:1:1:1:0:40:13\n1:2:1:2:1:0:100:1\n2:2:1:2:1:10:60000019:1\n"
                                "1:1:1:1:1:40:100:1\n2:2:1:2:1:90:60000019:0\n", "EVENT_TYPE\n0 60000019 User\nVALUES\n1 MPI_halo\n")
        self.assertEqual(original["useful_total_s"], 160e-9)
        self.poptrace("convert", "run.prv", "-o", "copy.otf2")
        self.assert_same_factors(self.analyze("copy.otf2"), original)


tools.main()
