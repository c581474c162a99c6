"""NVTX ranges and Kokkos's regions and kernels, in programs without a device; and how the runtimes are told of the back ends."""
import pytest

from support.checks import assert_complete_recording
from support.device_events import Events, flags_of, require_back_end
from support.mpi import preload
from support.tools import BUILD, analyze, succeed

BACK_ENDS = str(BUILD / ".libs/libpoptrace-devices.so")


def regions():
    return [name for name in Events("trace").names() if name.strip() not in ("MPI_Init", "MPI_Finalize") and "I/O" not in name]


def test_nvtx_ranges_become_regions(any_mpi):
    require_back_end("NVTX")
    assert any_mpi.record(1, any_mpi.build("nvtx.c", *flags_of("CUPTI_CFLAGS"))).stdout == "1 0\n"
    assert_complete_recording()
    assert regions() == ["step", " Wärme", "  MPI_Barrier", " mesh:refine", "region MPI_Send",
                         *(" " * depth + "deep" for depth in range(1, 129)), "MPI_Barrier"]


def test_kokkos_names_regions_and_adds_no_fences(any_mpi):
    assert any_mpi.record(1, any_mpi.build("stand_in_kokkos.c")).stdout == "libpoptrace-devices.so runs freely\n"
    assert regions() == ["step", " fill", " norm", " offsets", "MPI_Barrier"]
    assert 0 < analyze("--region", "step", "trace")["runtime_s"] < analyze("trace")["runtime_s"]


@pytest.mark.parametrize("variable", ["KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY"])
def test_a_kokkos_tool_that_a_job_script_names_keeps_its_place(any_mpi, variable):
    done = any_mpi.record(1, "bash", "-c", f"{variable}=./theirs.so exec {any_mpi.build('stand_in_kokkos.c')}")
    assert done.stdout == "theirs.so fences\n"
    assert regions() == ["MPI_Barrier"]


def test_the_back_ends_do_nothing_without_the_recorder(any_mpi):
    done = succeed(*any_mpi.launcher(1), any_mpi.build("stand_in_kokkos.c"), env={"KOKKOS_TOOLS_LIBS": BACK_ENDS})
    assert done.stdout == "libpoptrace-devices.so runs freely\n"


def test_a_users_layers_and_injections_stay():
    require_back_end("OPENCL")
    theirs = {"OPENCL_LAYERS": "layer.so", "CUDA_INJECTION64_PATH": "cuda.so", "NVTX_INJECTION64_PATH": "nvtx.so"}
    done = succeed("sh", "-c", f"printenv {' '.join(theirs)}", env={"LD_PRELOAD": preload(), **theirs})
    assert done.stdout.split() == [f"layer.so:{BACK_ENDS}", "cuda.so", "nvtx.so"]


def test_a_process_without_a_device_loads_no_back_end():
    maps = succeed("cat", "/proc/self/maps", env={"LD_PRELOAD": preload()}).stdout
    assert "libpoptrace.so" in maps
    assert not any(name in maps for name in ("libpoptrace-devices", "libOpenCL", "libcu"))
    assert not any(name in succeed("ldd", BACK_ENDS).stdout for name in ("libOpenCL", "libcu"))
