"""The streams of a recording and the host's regions, as otf2-print shows them. It also builds programs that use OpenCL."""
import collections
import os
import re
import signal

import pytest

from support import tools

Region = collections.namedtuple("Region", "name start end site depth")
Work = collections.namedtuple("Work", "name start end site launch bytes thread stream")

EVENT = re.compile(r'(?m)^(ENTER|LEAVE) +(\d+) +(\d+) +Region: "(.*)" <\d+>\n(?: +ADDITIONAL ATTRIBUTES: (.*))?')
ATTRIBUTE = re.compile(r'\("poptrace:v\d:(\w+)" <\d+>; \w+; (?:"(.*?)" <\d+>|(-?\d+))\)')


def require_back_end(name):
    if f"#define HAVE_{name} 1" not in (tools.BUILD / "config.h").read_text():
        pytest.skip(f"built without {name}")


def flags_of(variable):
    return re.search(rf"(?m)^{variable} =(.*)", (tools.BUILD / "Makefile").read_text())[1].split()


def opencl_program(mpi, source, *flags):
    require_back_end("OPENCL")
    if not os.path.exists("/etc/OpenCL/vendors/pocl.icd"):
        pytest.skip("there is no PoCL")
    return mpi.build(source, "-O2", *flags, "-Wl,--no-as-needed", "-lOpenCL", *flags_of("OPENCL_CFLAGS"))


# PoCL compiles a kernel once for all tests, and is the only platform.
POCL = {"POCL_CACHE_DIR": tools.BUILD / "tests/built/pocl", "OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd",
        "POCL_MAX_PTHREAD_COUNT": 2}


class Events:
    """Of one rank of an archive. `regions` has a list for each thread, and `work` is in the order of the starts. Times are in ns."""

    def __init__(self, folder, rank=0):
        printed = tools.succeed("otf2-print", "-A", f"{folder}/traces.otf2").stdout
        streams = {int(location): (group, name) for location, name, group in
                   re.findall(r'(?m)^LOCATION +(\d+) +Name: "(.*?)" <\d+>, Type: ACCELERATOR_STREAM.* Group: "(.*?)"', printed)}
        self.definitions = printed[:printed.index("=== Events")]
        self.regions, self.work, entered = collections.defaultdict(list), [], collections.defaultdict(list)
        for kind, location, time, name, attributes in EVENT.findall(printed):
            location = int(location)
            values = {key: text or int(number or 0) for key, text, number in ATTRIBUTE.findall(attributes)}
            time = int(time) - values.get("delayed", 0)
            if location & 0xFFFFFFFF != rank:
                continue
            if kind == "ENTER":
                entered[location].append((time, values))
                continue
            start, values = entered[location].pop()
            if location in streams:
                launch = start - values["queued"] if "queued" in values else None
                self.work.append(Work(name, start, time, values.get("site"), launch, values.get("bytes", 0), values.get("launcher", 0),
                                      streams[location]))
            else:
                self.regions[location >> 32].append(Region(name, start, time, values.get("site"), len(entered[location])))
        self.work.sort(key=lambda work: work.start)

    def names(self, thread=0):
        """In the order in which they began, with a space for each region around them."""
        ordered = sorted(self.regions[thread], key=lambda region: (region.start, region.depth))
        return [" " * region.depth + region.name for region in ordered if not region.name.startswith("poptrace:")]

    def named(self, name, thread=0):
        return [region for region in self.regions[thread] if region.name == name]

    def launcher_of(self, work):
        """The call that was entered at the very time of the launch."""
        (call,) = [region for region in self.regions[work.thread] if region.start == work.launch and "poptrace:" not in region.name]
        return call


def kill_once_saved(job, work):
    """Kills the process whose id the job prints, once `trace` has that many kernels and copies, and recovers the trace."""
    process = int(job.stdout.readline().split()[-1])

    def has_all_work():
        tools.converted("trace", "so_far/traces.otf2", "--force")
        return len(Events("so_far").work) == work
    tools.wait_until(has_all_work, while_running=job)
    os.kill(process, signal.SIGKILL)
    job.wait(tools.TIMEOUT_S)
    tools.poptrace("recover", "trace")
