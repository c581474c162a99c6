"""Holds the recorder's table of functions against each library, so that no call passes as computation."""
import re

from support.mpi import RECORDER, shared_mpi_of
from support.tools import SOURCE, succeed


def exported(library):
    """Without the names of versions, which are of type A."""
    symbols = map(str.split, succeed("nm", "-D", "--defined-only", library).stdout.splitlines())
    return {name.split("@")[0] for _, kind, name in symbols if kind != "A"}


def test_every_function_is_either_recorded_or_listed_as_local(mpi):
    functions = {name[1:] for name in exported(shared_mpi_of(mpi.build("process.c"))) if re.match(r"PMPIX?_[A-Z]([a-z]|_[a-z])", name)}
    assert len(functions) > 400
    patterns = [line for line in (SOURCE / "tracer/mpi/unrecorded.txt").read_text().splitlines() if line and not line.startswith("#")]
    local = {name for name in functions if re.fullmatch(f"MPIX?_({'|'.join(patterns)})(_c)?", name)}
    assert functions & exported(RECORDER) == functions - local


def test_every_recorded_function_has_its_profiling_name_too():
    ours = exported(RECORDER)
    assert [name for name in ours if name.startswith("MPI") and f"P{name}" not in ours] == []


def test_argument_counts_and_widths_are_those_of_mpi_h(mpi):
    header = mpi.preprocess("#include <mpi.h>\n#ifdef OPEN_MPI\n#include <mpi-ext.h>\n#endif\n")
    declared = dict(re.findall(r"\bint (MPIX?_\w+)\s*\(([^)]*)\)", header))
    table = succeed(mpi.compiler, "-E", "-P", "-xc", SOURCE / "tracer/mpi/functions.def").stdout
    rows = [row for row in re.findall(r"(?:FUNCTION|FREQUENT)\((\w+), (\d+), (\w+), ([^,]*),", table) if row[0] in declared]
    assert len(rows) > 190
    for name, count, handler, flags in rows:
        parameters = [] if declared[name] == "void" else declared[name].split(",")
        if name != "MPI_Pcontrol":
            assert int(count) == len(parameters), name
        if "IMMEDIATE" in flags or "PERSISTENT" in flags:
            assert re.search(r"MPIO?_Request", parameters[-1]), name
        if handler in ("on_send", "on_recv", "on_sendrecv", "on_collective", "on_one_sided"):
            assert ("WIDE" in flags) == ("MPI_Count" in declared[name]), name


def test_nothing_else_is_exported():
    others = {name for name in exported(RECORDER) if not re.match("P?MPIX?_|pthread_|ompt_start_tool$|__gmon_start__$", name)}
    assert others == {"poptrace_region_v1", "poptrace_device_host_v1", "__cyg_profile_func_enter", "__cyg_profile_func_exit", "dlclose",
                      "sigaction", "sigaltstack", "sigprocmask", "signal", "bsd_signal", "sysv_signal", "__sysv_signal", "sigset",
                      *"sleep usleep nanosleep clock_nanosleep poll epoll_wait select sem_wait sem_timedwait sem_clockwait".split(),
                      *"open open64 openat openat64 __open_2 __open64_2 __openat_2 __openat64_2 creat creat64 close dup2 dup3".split(),
                      *"read pread pread64 __read_chk __pread_chk __pread64_chk readv preadv preadv64 preadv2 preadv64v2".split(),
                      *"write pwrite pwrite64 writev pwritev pwritev64 pwritev2 pwritev64v2 fsync fdatasync syncfs".split(),
                      *"ftruncate ftruncate64 posix_fallocate posix_fallocate64 fopen fopen64 freopen freopen64".split(),
                      *"sendfile sendfile64 copy_file_range fprintf vfprintf __fprintf_chk __vfprintf_chk".split(),
                      *"__isoc99_fscanf __isoc99_vfscanf __isoc23_fscanf __isoc23_vfscanf".split()}
