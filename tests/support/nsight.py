"""Writes small files with the tables of an export of Nsight Systems. Times are microseconds."""
import collections
import contextlib
import sqlite3

SESSION_NS = 1_700_000_000 * 10**9
PUSH_POP, START_END, MARK = 59, 60, 34
WORLD = 0x7F0000001000


class Export:
    """Rows are of the process `pid`, and of its first thread unless they name another. A table has only the columns that its rows use."""

    def __init__(self, rank=None, pid=100, late_us=0, node="a"):
        """The session begins `late_us` after SESSION_NS, from which the times of events count."""
        self.tables, self.strings, self.pid, self.late_us = collections.defaultdict(list), {}, pid, late_us
        self.row("TARGET_INFO_SESSION_START_TIME", utcEpochNs=SESSION_NS + 1000 * late_us)
        self.row("TARGET_INFO_SYSTEM_ENV", name="Hostname", value=node)
        self.process(pid, rank)

    def process(self, pid, rank=None):
        self.pid, self.rank = pid, rank
        return self if rank is None else self.row("MPI_RANKS", globalTid=self.global_id(0), rank=rank)

    def global_id(self, thread=None):
        return 1 << 48 | self.pid << 24 | (0 if thread is None else self.pid + thread)

    def string(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def row(self, table, **columns):
        self.tables[table].append(columns)
        return self

    def event(self, table, start, end, **columns):
        return self.row(table, start=1000 * (start - self.late_us), end=end and 1000 * (end - self.late_us), **columns)

    def call(self, start, end, name, correlation=None, thread=0):
        return self.event("CUPTI_ACTIVITY_KIND_RUNTIME", start, end, globalTid=self.global_id(thread), nameId=self.string(name),
                          correlationId=correlation)

    def work(self, kind, start, end, correlation=None, stream=7, device=0, **columns):
        return self.event(f"CUPTI_ACTIVITY_KIND_{kind}", start, end, globalPid=self.global_id(), deviceId=device, streamId=stream,
                          correlationId=correlation, **columns)

    def kernel(self, start, end, name="step", full_name=None, **options):
        return self.work("KERNEL", start, end, shortName=self.string(name), demangledName=self.string(full_name or f"{name}(int)"),
                         **options)

    def sample(self, time, *path, thread=0, cycles=1):
        """The path begins with the outermost frame. Each is a symbol of the application, or a pair of a symbol and its module."""
        number = len(self.tables["COMPOSITE_EVENTS"])
        for depth, frame in enumerate(reversed(path)):
            symbol, module = (frame, "/bin/app") if isinstance(frame, str) else frame
            self.row("SAMPLING_CALLCHAINS", id=number, stackDepth=depth, symbol=self.string(symbol), module=self.string(module),
                     unresolved=1 if symbol.startswith("0x") else None)
        return self.row("COMPOSITE_EVENTS", id=number, start=1000 * (time - self.late_us), globalTid=self.global_id(thread),
                        cpuCycles=cycles)

    def range(self, start, end, text, kind=PUSH_POP, thread=0, **columns):
        return self.event("NVTX_EVENTS", start, end, eventType=kind, globalTid=self.global_id(thread), text=text, **columns)

    def mpi(self, table, start, end, name, **columns):
        return self.event(f"MPI_{table}_EVENTS", start, end, globalTid=self.global_id(0), textId=self.string(name), **columns)

    def message(self, start, end, name, peer, comm=WORLD, tag=0, **columns):
        return self.mpi("P2P", start, end, name, commHandle=comm, remoteRank=peer, tag=tag, size=64, **columns)

    def communicator(self, handle, members, number=0, made_us=0):
        return self.row("MPI_COMMUNICATORS", rank=self.rank, timestamp=1000 * (made_us - self.late_us), commHandle=handle,
                        localRank=members.index(self.rank), size=len(members), groupRoot=members[0], groupRootUid=number)

    def write(self, path):
        strings = [{"id": number, "value": text} for text, number in self.strings.items()] or [{"id": 0, "value": ""}]
        with contextlib.closing(sqlite3.connect(path)) as database, database:
            database.executescript("PRAGMA page_size = 512; PRAGMA synchronous = OFF; BEGIN")
            for table, rows in {**self.tables, "StringIds": strings}.items():
                columns = list(dict.fromkeys(column for row in rows for column in row))
                database.execute(f"CREATE TABLE {table} ({', '.join(f'[{column}]' for column in columns)})")
                database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})",
                                     [[row.get(column) for column in columns] for row in rows])
        return path


def mpi_rank(rank, ranks=2, end=110, **options):
    """It is in MPI_Init until 10, and enters MPI_Finalize at `end`."""
    export = Export(rank, **options).communicator(WORLD, list(range(ranks)))
    return export.mpi("OTHER", 5, 10, "MPI_Init").mpi("OTHER", end, end + 5, "MPI_Finalize")


def everything():
    """One export with two ranks, and rows in each table that is read."""
    export = Export().row("TARGET_INFO_GPU", id=0, name="A100", busLocation="0000:03:00.0")
    for rank in 0, 1:
        export.process(100 + rank, rank).communicator(WORLD, [0, 1]).row("TARGET_INFO_CUDA_DEVICE", pid=100 + rank, cudaId=0, gpuId=0)
        export.mpi("OTHER", 1, 10, "MPI_Init").range(11, 90, "solve").call(12, 14, "cudaLaunchKernel_v7000", 1)
        export.kernel(15, 30, correlation=1).sample(45, "main", "solve(int)")
        export.call(16, 40, "cudaMemcpy_v3020", 2).work("MEMCPY", 30, 39, 2, bytes=8, copyKind=2).work("MEMSET", 40, 41, bytes=8)
        export.message(50, 52, ("MPI_Isend", "MPI_Irecv")[rank], 1 - rank, requestHandle=5)
        export.mpi("START_WAIT", 53, 60, "MPI_Wait", requestHandle=5)
        export.mpi("COLLECTIVES", 70, 80, "MPI_Bcast", commHandle=WORLD, rootRank=0, size=8).mpi("OTHER", 100, 110, "MPI_Finalize")
    return export
