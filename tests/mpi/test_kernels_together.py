"""Several processes show the work of devices exactly as one does."""
from pathlib import Path

from support.tools import POPTRACE, poptrace, scripted_trace, succeed


def test_a_report_has_the_kernels_of_other_processes(mpi):
    lines = ["ranks 3"]
    for rank in range(3):
        lines += [f"{rank} 0 0 enter:solve{rank}", f"{rank} 10 20 in:cudaLaunchKernel", f"{rank} 90 100 MPI_Barrier coll",
                  f"work {rank} a 30 {50 + 10 * rank} kernel:step{rank} launch=10"]
    trace = scripted_trace("run", "\n".join(lines))
    poptrace("report", trace, "-o", "alone.html")
    succeed(*mpi.launcher(2), POPTRACE, "report", trace, "-o", "together.html", env=mpi.tuning_variables())
    alone = Path("alone.html").read_text()
    assert "step2" in alone
    assert Path("together.html").read_text() == alone
