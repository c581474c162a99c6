"""Writes the script of a bulk-synchronous run from what each rank does, on a network of known costs. Times are microseconds."""


def backlog(messages):
    """The script of a run in which that many messages are in flight at once."""
    sends = [f"0 {2 * i} {2 * i + 1} MPI_Send send:1 tag={int(i == messages)}" for i in range(messages + 1)]
    start = 2 * messages
    receives = [f"1 {start + 2 * i} {start + 2 * i + 1} MPI_Recv recv:0 tag={int(i == 0)}" for i in range(messages + 1)]
    return "\n".join(["ranks 2", *sends, *receives])


SAMPLE_US = 10


class Run:
    def __init__(self, ranks):
        self.ranks = range(ranks)
        self.now = [0.0] * ranks
        self.counts = [""] * ranks
        self.lines = [f"ranks {ranks}"]

    def __str__(self):
        end = max(self.now)
        return "\n".join(self.lines + [f"{rank} {self.now[rank]} {end} MPI_Finalize {self.counts[rank]}" for rank in self.ranks])

    def compute(self, length, ipc=None, cpu=None, only=None):
        """The length, the IPC and the CPU time may be functions of the rank. The clock runs at 1 GHz."""
        for rank in self.ranks if only is None else [only]:
            own, own_ipc, own_cpu = (value(rank) if callable(value) else value for value in (length, ipc, cpu))
            self.now[rank] += own
            self.counts[rank] = f"ins={round(1000 * own * own_ipc)} cyc={round(1000 * own)}" if ipc else ""
            self.counts[rank] += f" cpu={round(1000 * own_cpu)} pre={int(own_cpu < own)}" if cpu else ""

    def run(self, path, length, only=None):
        """Computes in the function at the end of the path, and is sampled there."""
        if f"interval {SAMPLE_US}" not in self.lines[:2]:
            self.lines.insert(1, f"interval {SAMPLE_US}")
        before = list(self.now)
        self.compute(length, only=only)
        self.lines += [f"{rank} {before[rank] + SAMPLE_US / 2} {self.now[rank]} samples:{SAMPLE_US} site={path}"
                       for rank in self.ranks if self.now[rank] > before[rank]]

    def call(self, rank, until, text, site=None):
        self.lines.append(f"{rank} {self.now[rank]} {until} {text} {self.counts[rank]} {f'site={site}' if site else ''}")
        self.now[rank], self.counts[rank] = until, ""

    def collective(self, name="MPI_Allreduce", site=None, cost=1, size=8):
        last = max(self.now)
        summed = name in ("MPI_Allreduce", "MPI_Alltoall")
        for rank in self.ranks:
            self.call(rank, last + (cost(rank) if callable(cost) else cost),
                      f"{name} coll bytes={size * (len(self.ranks) if summed else 1)}", site)

    def message(self, sender, receiver, site=None, cost=1, size=8, overhead=0):
        sent = self.now[sender]
        self.call(sender, sent + overhead, f"MPI_Send send:{receiver} bytes={size}", site)
        self.call(receiver, max(sent + cost, self.now[receiver]), f"MPI_Recv recv:{sender} bytes={size}", site)
