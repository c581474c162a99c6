"""What `perf record -e cpu-clock` says of a run, in the terms of `poptrace profile`: shares of useful time."""
import bisect
import collections
import functools
import os
import re

from support.tools import succeed

# The first frame in user space gets the kernel's time too, as it does with poptrace. The clock is that of the trace.
RECORD = ("perf", "record", "--quiet", "--no-buildid-cache", "-e", "cpu-clock", "-F", "999", "--call-graph", "fp,1",
          "--user-callchains", "--clockid", "CLOCK_REALTIME", "-o", "perf.data", "--")

# perf sees the interpreter where poptrace names Python's functions.
PYTHON = "Python code"


@functools.lru_cache(maxsize=None)
def function_starts(binary):
    frames = succeed("readelf", "--debug-dump=frames,no-follow-links", binary).stdout
    return sorted(int(start, 16) for start in re.findall(r" FDE .* pc=([0-9a-f]+)\.\.", frames))


def name_of(address, symbol, binary):
    if os.path.basename(binary).startswith("python"):
        return PYTHON
    if symbol != "[unknown]" or not os.path.exists(binary):
        return re.sub(r"^__(\w+)_MOD_", r"\1::", re.sub(r"[@.].*", "", symbol))
    starts = function_starts(binary)
    return f"{os.path.basename(binary)}+{starts[bisect.bisect(starts, address) - 1]:#x}"


def as_shares(amounts):
    total = sum(amounts.values())
    return collections.Counter({name: amount / total for name, amount in amounts.items()})


def edges_of_bursts(anchor, rank):
    """In nanoseconds, from the end of MPI_Init on. A time is within a burst if an odd number of them come before it."""
    printed = succeed("otf2-print", "-L", rank, anchor).stdout
    calls = [int(time) for time in re.findall(r'(?m)^(?:ENTER|LEAVE) +\d+ +(\d+) +Region: "MPI_', printed)]
    return calls[1:-1]


def shares(program, anchor):
    """perf does not know when a rank is in MPI, so the archive says that. The launcher starts the ranks in order."""
    printed = succeed("perf", "script", "--no-inline", "--ns", "--comms", os.path.basename(program),
                      "-F", "pid,tid,time,ip,sym,dso").stdout
    samples = re.findall(r"(?m)^ *(\d+)/\1 +(\d+)\.(\d{9}): *\n\t\s*([0-9a-f]+) (.*) \((.*)\)$", printed)
    ranks = sorted((process for process, _ in collections.Counter(sample[0] for sample in samples).most_common(2)), key=int)
    edges = {process: edges_of_bursts(anchor, rank) for rank, process in enumerate(ranks)}
    return as_shares(collections.Counter(
        name_of(int(address, 16), symbol, binary) for process, seconds, fraction, address, symbol, binary in samples
        if bisect.bisect(edges.get(process, []), int(seconds + fraction)) % 2))


def comparable_shares(functions):
    """Of the functions of a profile. perf has no time that is not on a CPU."""
    times = collections.Counter()
    for function in functions:
        if function["samples"]:
            times[PYTHON if re.search(r"\.py:|^<frozen", function["location"] or "") else function["name"]] += function["exclusive_s"]
    return as_shares(times)
