"""The Spack recipe, run against a stub of the few names that it takes from Spack."""
import runpy
import sys
import types

import pytest

from support import tools


class Spec:
    def __init__(self, mpi):
        self.mpi = mpi

    def satisfies(self, condition):
        return condition.startswith("+")

    def __getitem__(self, name):
        return types.SimpleNamespace(name=self.mpi if name == "mpi" else name, mpicc="/its/mpicc", prefix="/its")


class Package:
    def with_or_without(self, name):
        return [f"--with-{name}"]


class Spack(types.ModuleType):
    """Every name but the base class is a directive, such as depends_on, and does nothing."""
    AutotoolsPackage = Package

    def __getattr__(self, name):
        return lambda *arguments, **options: None


@pytest.fixture
def package(monkeypatch):
    for name in "spack", "spack.package":
        monkeypatch.setitem(sys.modules, name, Spack(name))
    return runpy.run_path(str(tools.SOURCE / "data/spack-recipe/package.py"))["Poptrace"]()


@pytest.mark.parametrize("provider", ["openmpi", "hpcx-mpi", "nvhpc", "spectrum-mpi", "fujitsu-mpi"])
def test_open_mpi_and_what_is_made_from_it(package, provider):
    package.spec = Spec(provider)
    assert {"--with-openmpi=/its/mpicc", "--without-mpich"} <= set(package.configure_args())


@pytest.mark.parametrize("provider", ["mpich", "mvapich", "cray-mpich", "intel-oneapi-mpi"])
def test_mpich_and_what_is_made_from_it(package, provider):
    package.spec = Spec(provider)
    assert {"--with-mpich=/its/mpicc", "--without-openmpi"} <= set(package.configure_args())
