"""The streams, work and regions that a reader makes of a trace, from listing.c."""
from support.tools import BUILD, succeed


class Listing:
    """`streams` are (rank, name, device, model, address).
    `work` is (rank, stream, kind, name, start, end, launch or None, thread, bytes), and `sites` has the site of each.
    `regions` are (rank, thread, name, start, end), the outer first. Times count from `origin`, in units of `unit_ns`."""

    def __init__(self, trace, unit_ns=1, origin=0):
        self.streams, self.work, self.sites, self.regions, entered = [], [], [], [], []

        def time(field):
            return None if field == "-1" else origin + int(field) / unit_ns

        for kind, rank, *fields in (line.split("\t") for line in succeed(BUILD / "tests/listing", trace).stdout.splitlines()):
            if kind == "stream":
                self.streams.append((int(rank), *fields))
            elif kind == "work":
                self.work.append((int(rank), int(fields[0]), *fields[1:3], *map(time, fields[3:6]), *map(int, fields[6:8])))
                self.sites.append(int(fields[8]))
            elif kind == "enter":
                entered.append(len(self.regions))
                self.regions.append((int(rank), int(fields[0]), fields[1], time(fields[2])))
            else:
                assert self.regions[entered[-1]][2] == fields[1]
                self.regions[entered.pop()] += (time(fields[2]),)
