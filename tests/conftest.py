"""Fixtures for all tests: an empty working folder, the MPI libraries, background processes and a browser."""
import os
import shutil
import subprocess
import tempfile

import pytest

pytest.register_assert_rewrite("support")

from support import require, tools  # noqa: E402
from support.browser import CHROMIUM, Browser  # noqa: E402
from support.mpi import LIBRARIES, MPICH, OPEN_MPI  # noqa: E402

AUTOMAKE_SKIP = 77


def pytest_addoption(parser):
    parser.addoption("--automake", action="store_true", help=f"exit with {AUTOMAKE_SKIP} if every test was skipped")


def pytest_sessionfinish(session, exitstatus):
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if session.config.getoption("--automake") and exitstatus == pytest.ExitCode.OK and not outcomes.get("passed"):
        session.exitstatus = AUTOMAKE_SKIP


@pytest.fixture(scope="session", autouse=True)
def open_mpi_folder():
    """Test files run side by side, and an mpirun fails to start if another is just removing the folder that they share by default.

    The path must be short, as sockets are made under it.
    """
    folder = tempfile.mkdtemp()
    os.chmod(folder, 0o1777)
    tools.ENVIRONMENT["OMPI_MCA_orte_tmpdir_base"] = folder
    yield
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(autouse=True)
def working_folder(tmp_path_factory, monkeypatch):
    """Each test runs in an empty folder. It is not tmp_path, as tests look for words in messages, and that has the test's name in it."""
    folder = tmp_path_factory.mktemp("work")
    monkeypatch.chdir(folder)
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="module")
def module_folder(tmp_path_factory):
    """For what the tests of one file share. They must not change what is in it."""
    folder = tmp_path_factory.mktemp("module")
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


def available(library):
    if not library.compiler:
        pytest.skip(f"built without {library.name}")
    return library


@pytest.fixture(scope="module", params=list(LIBRARIES))
def mpi(request):
    """Each MPI library in turn. A test that takes one of the next three fixtures instead says why."""
    return available(LIBRARIES[request.param])


@pytest.fixture(scope="module")
def openmpi():
    return available(OPEN_MPI)


@pytest.fixture(scope="module")
def mpich():
    return available(MPICH)


@pytest.fixture(scope="module")
def any_mpi():
    """One library, for a test to which it makes no difference: MPICH if it is there, as its processes start faster."""
    return available(MPICH if MPICH.compiler else OPEN_MPI)


@pytest.fixture
def start():
    """A function that starts a command in the background, with the options of Popen. What still runs after the test is ended."""
    processes = []

    def start_process(*command, env=None, **options):
        processes.append(subprocess.Popen([str(word) for word in command], env=tools.environment(env),
                                          **{"stdin": subprocess.DEVNULL, "text": True, **options}))
        return processes[-1]
    yield start_process
    for process in processes:
        # A launcher that gets SIGTERM takes its ranks along.
        process.terminate()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()


@pytest.fixture
def terminal():
    """The descriptors of a pseudo-terminal: one for the test, and one to give to a program."""
    ends = os.openpty()
    yield ends
    for end in ends:
        os.close(end)


@pytest.fixture(scope="module")
def browser():
    require.program(CHROMIUM)
    chromium = Browser()
    yield chromium
    chromium.close()
