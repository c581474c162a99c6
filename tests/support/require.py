"""Skips a test for what the machine or the build lacks. Nothing here runs poptrace, so no fault of it can become a skip."""
import functools
import pathlib
import platform
import re
import shutil
import tempfile

import pytest

from support import tools

OWN_MOUNTS = ("unshare", "--map-root-user", "--mount")


def program(name):
    if not shutil.which(name):
        pytest.skip(f"there is no {name}")


def path(place):
    if not pathlib.Path(place).exists():
        pytest.skip(f"there is no {place}")


def success(command, reason, **options):
    """The command, which is none of ours, shows whether the machine can do something. Returns the finished process."""
    program(command[0])
    done = tools.run(*command, **options)
    if done.returncode != 0:
        pytest.skip(reason)
    return done


def mounts():
    """Commands that follow OWN_MOUNTS can mount file systems."""
    success([*OWN_MOUNTS, "mount", "-t", "tmpfs", "none", "."], "no file system can be mounted here")


def libomp():
    if not (tools.BUILD / "gomp/libgomp.so.1").exists():
        pytest.skip("built without libomp")


def sampling():
    if "#define HAVE_LIBUNWIND 1" not in (tools.BUILD / "config.h").read_text():
        pytest.skip("built without libunwind")
    version = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    if version < ((5, 17) if platform.machine() == "aarch64" else (5, 10)):
        pytest.skip("this kernel is too old for sampling")


def no_sanitizer(reason):
    if tools.SANITIZED:
        pytest.skip(reason)


@functools.lru_cache(maxsize=None)
def papi_counts(*events):
    """Whether the build has PAPI, and PAPI can count these events on this machine."""
    if "#define HAVE_PAPI 1" not in (tools.BUILD / "config.h").read_text():
        return False
    flags = tools.succeed("pkg-config", "--cflags", "--libs", "papi").stdout.split()
    with tempfile.TemporaryDirectory() as folder:
        tools.succeed("cc", tools.SOURCE / "tests/mpi/programs/papi_probe.c", *flags, "-o", f"{folder}/probe")
        return tools.run(f"{folder}/probe", *events).returncode == 0


def counters(*events):
    if not papi_counts(*events):
        pytest.skip(f"PAPI cannot count {' and '.join(events)} here")
