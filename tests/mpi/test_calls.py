"""Every family of MPI calls is recorded truly, and the application notices nothing."""
import re

from support import mpi, tools


class Scenarios(mpi.Case):
    def scenario(self, source, ranks, name, messages):
        self.record_unharmed(ranks, self.mpi.build(source), name)
        return self.assert_whole(messages=messages)

    def received(self, rank):
        """Sender, tag and length of each message, in the order of completion."""
        return [tuple(map(int, re.search(r"Sender: (\d+).*Tag: (\d+), Length: (\d+)", line).groups()))
                for line in self.events(rank, "MPI_RECV", "MPI_IRECV")]

    def collectives(self, rank, kind="MPI_COLLECTIVE_END"):
        found = (re.search(r"Operation: (\w+).*Sent: (\d+), Received: (\d+)", line) for line in self.events(rank, kind))
        return {match[1]: (int(match[2]), int(match[3])) for match in found if match[1] != "CREATE_HANDLE"}


class Messages(Scenarios):
    def test_a_request_ends_where_its_status_is_first_seen(self):
        self.scenario("messages.c", 2, "status_only", 2)
        self.assertEqual([line.split()[0] for line in self.events(0, "MPI_IRECV", "MPI_COLLECTIVE_END")][1:3],
                         ["MPI_IRECV", "MPI_COLLECTIVE_END"])
        self.assertEqual(self.received(0), [(1, 5, 4)])

    def test_wildcards_get_the_true_envelope(self):
        self.scenario("messages.c", 2, "wildcards", 2)
        self.assertEqual(self.received(0), [(1, 7, 12), (1, 9, 20)])

    def test_every_wait_and_test_completes_its_requests(self):
        self.scenario("messages.c", 2, "completions", 16)
        self.assertEqual(self.received(1), [(0, kind, 4 * kind + 4) for kind in range(8)])
        self.assertEqual(len(self.events(1, "MPI_ISEND_COMPLETE")), 8)

    def test_send_modes(self):
        self.scenario("messages.c", 2, "modes", 14)
        self.assertEqual(self.received(0)[-1], (1, 6, 24))

    def test_persistent_requests_count_once_per_start(self):
        self.scenario("messages.c", 2, "persistent", 10)
        self.assertEqual(self.received(0), [(1, 3, 8)] * 5)

    def test_probes(self):
        self.scenario("messages.c", 2, "probes", 4)
        self.assertEqual(self.received(0), [(1, tag, 4 * tag + 4) for tag in range(4)])

    def test_a_cancelled_receive_takes_no_message_and_a_freed_send_arrives(self):
        self.scenario("messages.c", 2, "cancel_and_free", 2)
        self.assertEqual(len(self.events(0, "MPI_REQUEST_CANCELLED")), 1)

    def test_null_peers_and_requests(self):
        self.scenario("messages.c", 2, "nulls", 1)

    def test_small_sends_that_share_a_handle(self):
        self.scenario("messages.c", 2, "shared_handle", 1000)
        self.assertEqual(len(self.events(0, "MPI_ISEND_COMPLETE")), 500)

    def test_a_failed_call_returns_its_error_and_sends_nothing(self):
        self.scenario("messages.c", 2, "errors", 2)

    def test_large_counts_isendrecv_and_partitions(self):
        if "version 3" in self.record_unharmed(2, self.mpi.build("messages.c"), "version_four").stdout:
            self.skipTest("the library has no MPI 4")
        self.assert_whole(messages=6)
        self.assertEqual(self.received(0), [(1, 1, 12), (1, 2, 4), (1, 3, 32)])
        self.assertEqual(self.collectives(0), {"ALLGATHERV": (16, 16)})


class Collectives(Scenarios):
    def test_every_kind_blocking_and_not(self):
        self.scenario("collectives.c", 4, "every_kind", 0)
        at_root = {"BARRIER": (0, 0), "BCAST": (32, 8), "GATHER": (4, 16), "GATHERV": (4, 16), "SCATTER": (16, 4),
                   "SCATTERV": (16, 4), "REDUCE": (4, 16), "SCAN": (12, 8), "EXSCAN": (8, 4)}
        for name in "ALLGATHER ALLGATHERV ALLTOALL ALLTOALLV ALLTOALLW ALLREDUCE REDUCE_SCATTER REDUCE_SCATTER_BLOCK".split():
            at_root[name] = (16, 16)
        self.assertEqual(self.collectives(1), at_root)
        self.assertEqual(self.collectives(1, "NON_BLOCKING_COLLECTIVE_COMPLETE"), at_root)

    def test_in_place_and_ignored_arguments(self):
        self.scenario("collectives.c", 4, "ignored_arguments", 0)
        self.assertEqual([self.collectives(0)[name] for name in ("ALLGATHER", "ALLTOALLW", "GATHERV")], [(16, 16), (16, 16), (4, 16)])
        self.assertEqual([self.collectives(2)[name] for name in ("GATHER", "SCATTERV")], [(4, 0), (0, 4)])

    def test_persistent(self):
        self.scenario("collectives.c", 4, "persistent", 0)
        self.assertEqual(len(self.events(2, "NON_BLOCKING_COLLECTIVE_COMPLETE")), 3)

    def test_neighbourhoods(self):
        self.scenario("collectives.c", 4, "neighbours", 0)
        self.assertEqual(self.calls("trace")["MPI_Ineighbor_allgather"], 4)
        self.assertEqual(self.info("trace")["collectives"], 4 * 7)
        # The ends of the line have one neighbour.
        self.assertEqual({call["name"]: call["bytes"] for call in self.document("profile", "trace")["runs"][0]["calls"]}
                         ["MPI_Neighbor_alltoall"], 6 * 4)

    def test_every_way_to_make_a_communicator(self):
        self.scenario("collectives.c", 4, "creations", 4 + 4 + 3 + 2 + 2 + 4 + 4 + 4 + 4)

    def test_a_handle_that_is_reused_after_free(self):
        self.scenario("collectives.c", 4, "reuse", 24)

    def test_reversed_rank_order(self):
        self.scenario("collectives.c", 4, "reversed", 1)
        self.assertRegex(self.events(1, "MPI_RECV")[0], r'Sender: 0 \("Master thread" <3>\)')

    def test_intercommunicators(self):
        self.scenario("collectives.c", 4, "intercomm", 5)


class Access(Scenarios):
    def test_an_epoch_waits_for_its_target(self):
        self.assertGreaterEqual(self.scenario("access.c", 2, "windows", 0)["ideal_runtime_s"], 0.4)

    def test_file_calls_are_kept_but_not_useful(self):
        figures = self.scenario("access.c", 2, "files", 0)
        in_files = sum(call["time_s"] for call in self.info("trace")["calls"] if call["name"].startswith(("MPI_File", "MPI_Wait")))
        self.assertAlmostEqual(figures["io_s"], in_files, delta=1e-6)


class Threads(Scenarios):
    def test_threads_side_by_side(self):
        self.scenario("threads.c", 2, "side_by_side", 300)

    def test_requests_completed_on_another_thread(self):
        self.scenario("threads.c", 2, "handed_over", 20)

    def test_a_communicator_and_a_type_that_are_freed_during_a_send(self):
        self.scenario("threads.c", 2, "freed_meanwhile", 1)
        self.assertIn("Length: 4", self.events(1 << 32, "MPI_SEND")[0])

    def test_calls_from_a_threads_destructor(self):
        self.scenario("threads.c", 2, "destructor", 2)

    def test_a_worker_that_is_still_at_work_in_finalize(self):
        for state, threads_at_work in ("busy", 2), ("asleep", 1):
            self.record(1, self.mpi.build("threads.c"), "outlasting", state, folder=state)
            self.assertEqual(round(2 * self.assert_whole(state)["parallel_efficiency"]), threads_at_work)

    def test_init_on_a_secondary_thread(self):
        self.scenario("threads.c", 2, "secondary", 2)


mpi.for_each_library(globals())
tools.main()
