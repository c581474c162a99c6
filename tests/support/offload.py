"""Scripts a run whose ranks drive devices, and works out when everything happens. Times are microseconds."""


class Offload:
    """Each rank has a device. A launch takes the host `launch_us`, and the work can start when that returns."""

    def __init__(self, ranks, launch_us=1, models=None):
        self.ranks = range(ranks)
        self.launch_us = launch_us
        self.models = models
        self.now = [0] * ranks
        self.free = {}
        self.lines = [f"ranks {ranks}", "interval 10"] + [f"{rank} 0 0 MPI_Init" for rank in self.ranks]

    def each(self, value):
        return [(rank, value(rank) if callable(value) else value) for rank in self.ranks]

    def call(self, rank, name, until, caller):
        self.lines.append(f"{rank} {self.now[rank]} {until} in:{name} site=main^{caller}")
        self.now[rank] = until

    def host(self, function, length):
        for rank, time in self.each(length):
            self.lines.append(f"{rank} {self.now[rank] + 5} {self.now[rank] + time} samples:10 site=main^{function}")
            self.now[rank] += time

    def runtime(self, name, length, caller="step"):
        for rank, time in self.each(length):
            self.call(rank, name, self.now[rank] + time, caller)

    def launch(self, length, work="kernel:update", stream="a", call="cudaLaunchKernel", blocks=False, caller="step", settings=""):
        for rank, time in self.each(length):
            start = max(self.now[rank] + self.launch_us, self.free.get((rank, stream), 0))
            self.free[rank, stream] = start + time
            model = f"model={self.models[rank]}" if self.models else ""
            self.lines.append(f"work {rank} {stream} {start} {start + time} {work} launch={self.now[rank]} site=main^{caller} "
                              f"{model} {settings}")
            self.call(rank, call, start + time if blocks else self.now[rank] + self.launch_us, caller)

    def wait(self):
        for rank in self.ranks:
            ends = [end for (owner, _), end in self.free.items() if owner == rank]
            self.call(rank, "cudaDeviceSynchronize", max(self.now[rank], *ends), "step")

    def allreduce(self, cost=0):
        end = max(self.now) + cost
        for rank in self.ranks:
            self.lines.append(f"{rank} {self.now[rank]} {end} MPI_Allreduce coll bytes=8 site=main^step")
            self.now[rank] = end

    def __str__(self):
        return "\n".join(self.lines + [f"{rank} {self.now[rank]} {self.now[rank]} MPI_Finalize" for rank in self.ranks])


def repeated(step, ranks=2, steps=10, **options):
    run = Offload(ranks, **options)
    for _ in range(steps):
        step(run)
    return run
