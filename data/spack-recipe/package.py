"""Spack's recipe for poptrace. doc/installing.md says how to use it."""
from typing import List

from spack.package import depends_on, license, variant, version

try:
    from spack_repo.builtin.build_systems.autotools import AutotoolsPackage
except ImportError:  # before Spack 1.0
    from spack.package import AutotoolsPackage

# The providers of "mpi" that are Open MPI or made from it. The others are made from MPICH.
OPEN_MPI_FAMILY = ("openmpi", "hpcx-mpi", "nvhpc", "spectrum-mpi", "fujitsu-mpi")


class Poptrace(AutotoolsPackage):
    """Records MPI programs and says why they do not scale."""

    license("BSD-3-Clause")
    version("develop")

    variant("tracer", default=True, description="Build the recorder, and the analysis over MPI")
    variant("papi", default=True, when="+tracer", description="Record hardware counters")
    variant("openmp", default=True, when="+tracer", description="Follow OpenMP threads")
    variant("cuda", default=False, when="+tracer", description="Record CUDA and NVTX ranges")

    for tool in "c", "autoconf", "automake", "libtool", "pkgconfig":
        depends_on(tool, type="build")
    for library in "otf2@3:", "zlib-api", "jansson", "elfutils", "sqlite":
        depends_on(library)
    depends_on("mpi", when="+tracer")
    depends_on("libunwind", when="+tracer")
    depends_on("papi", when="+papi")
    depends_on("llvm-openmp", when="+openmp")
    depends_on("opencl-c-headers", type="build", when="+tracer")
    depends_on("cuda@11.1:", when="+cuda")
    depends_on("gnuplot+cairo", type="run")

    def configure_args(self) -> List[str]:
        arguments: List[str] = ["--with-libdw", "--without-cmocka"]
        if self.spec.satisfies("~tracer"):
            return [*arguments, "--disable-tracer"]
        used, other = ("openmpi", "mpich") if self.spec["mpi"].name in OPEN_MPI_FAMILY else ("mpich", "openmpi")
        openmp = f"--with-ompt={self.spec['llvm-openmp'].prefix}" if self.spec.satisfies("+openmp") else "--without-ompt"
        if self.spec.satisfies("+cuda"):
            arguments.append(f"--with-cupti={self.spec['cuda'].prefix}")
        return [*arguments, f"--with-{used}={self.spec['mpi'].mpicc}", f"--without-{other}", openmp, *self.with_or_without("papi")]
