"""Counts what a command asks of the file system that holds a folder. It needs strace."""
import collections
import pathlib
import re

from support import tools

Call = collections.namedtuple("Call", "process seconds name")


def traced(command, kinds, pattern):
    """The system calls of those kinds, by any of the command's processes, whose line has the pattern."""
    tools.succeed("strace", "-f", "-y", "-ttt", "--seccomp-bpf", "-e", f"trace={kinds}", "-o", "strace.log", *command)
    lines = pathlib.Path("strace.log").read_text(errors="replace").splitlines()
    calls = (re.match(r"(\d+) +([\d.]+) (\w+)\(", line) for line in lines if re.search(pattern, line))
    return [Call(int(call[1]), float(call[2]), call[3]) for call in calls if call and call[3] != "execve"]


def path_operations(command, folder):
    """The calls that name the folder or something in it, by its whole path or from a descriptor."""
    place = re.escape(str(pathlib.Path(folder).resolve()))
    return traced(command, "%file", rf'^[^"]*("{place}|<{place}[^>]*>, "[^"])')


def writes(command, file):
    return traced(command, "write,pwrite64,writev,pwritev", re.escape(f"<{pathlib.Path(file).resolve()}>"))


def bytes_by_file(command, folder):
    """What the command's processes read and wrote in each file of the folder, as (read, written) by its path."""
    kinds = "read,pread64,readv,preadv,write,pwrite64,writev,pwritev"
    tools.succeed("strace", "-ff", "-y", "-s", "0", "--seccomp-bpf", "-e", f"trace={kinds}", "-o", "strace", *command)
    place = re.escape(str(pathlib.Path(folder).resolve()))
    sums = collections.defaultdict(lambda: [0, 0])
    for log in pathlib.Path().glob("strace.*"):
        for name, path, moved in re.findall(rf"(?m)^(\w+)\(\d+<({place}/[^>]*)>.* = (\d+)$", log.read_text(errors="replace")):
            sums[path]["write" in name] += int(moved)
    return {path: tuple(pair) for path, pair in sums.items()}
