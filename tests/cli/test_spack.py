"""The Spack recipe, run against a stand-in for the few names that it takes from Spack."""
import runpy
import sys
import types
import unittest.mock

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


def configure_arguments(mpi):
    spack = unittest.mock.Mock(AutotoolsPackage=Package)
    with unittest.mock.patch.dict(sys.modules, {"spack": spack, "spack.package": spack}):
        package = runpy.run_path(str(tools.SOURCE / "data/spack-recipe/package.py"))["Poptrace"]()
    package.spec = Spec(mpi)
    return package.configure_args()


class Recipe(tools.Case):
    def test_open_mpi_and_what_is_made_from_it(self):
        for mpi in "openmpi", "hpcx-mpi", "nvhpc", "spectrum-mpi", "fujitsu-mpi":
            self.assertLessEqual({"--with-openmpi=/its/mpicc", "--without-mpich"}, set(configure_arguments(mpi)), mpi)

    def test_mpich_and_what_is_made_from_it(self):
        for mpi in "mpich", "mvapich", "cray-mpich", "intel-oneapi-mpi":
            self.assertLessEqual({"--with-mpich=/its/mpicc", "--without-openmpi"}, set(configure_arguments(mpi)), mpi)


tools.main()
