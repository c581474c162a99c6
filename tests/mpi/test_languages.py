"""One program gives the same calls in every language, each at its own source line."""
from support import mpi, tools

CALLS = {"MPI_Init": 2, "MPI_Comm_dup": 2, "MPI_Irecv": 6, "MPI_Isend": 6, "MPI_Waitall": 6, "MPI_Allreduce": 12,
         "MPI_Barrier": 6, "MPI_Comm_free": 2, "MPI_Finalize": 2}


class Languages(mpi.Case):
    def check(self, source, *command, regions=({"name": "step", "count": 6},)):
        self.assertEqual(self.record_unharmed(2, *command).stdout.split(), ["2", "2"])
        self.assert_whole(messages=6)
        calls = {name.replace("Init_thread", "Init"): count for name, count in self.calls("trace").items()}
        self.assertEqual(calls, CALLS)
        info = self.info("trace")
        self.assertEqual(info["regions"], list(regions))
        sites = {site["site"].split("(")[-1]: site["count"] for site in info["sites"]}
        lines = (mpi.PROGRAMS / source).read_text().splitlines()
        in_loop = [number for number, line in enumerate(lines, 1)
                   if any(name in line for name in ("Irecv(", "Isend(", "Waitall(", "Allreduce(", "Barrier("))]
        self.assertEqual([sites.get(f"{source}:{number})") for number in in_loop], [6] * 6, sites)

    def test_c(self):
        self.check("same.cpp", self.mpi.build("same.cpp", "-xc"))

    def test_cpp(self):
        self.check("same.cpp", self.mpi.build("same.cpp"))

    def test_mpif_h(self):
        self.check("same.F90", self.mpi.build("same.F90", "-DBINDING=77", "-fallow-argument-mismatch", "-w"))

    def test_use_mpi(self):
        self.check("same.F90", self.mpi.build("same.F90", "-DBINDING=90"))

    def test_use_mpi_f08(self):
        self.check("same.F90", self.mpi.build("same.F90", "-DBINDING=8"))

    def test_python(self):
        vendor = mpi.PYTHON and tools.run(mpi.PYTHON, "-c", "import mpi4py; mpi4py.rc.initialize = False; "
                                          "from mpi4py import MPI; print(MPI.get_vendor()[0])").stdout
        if not vendor or vendor.strip().lower().replace(" ", "") != self.mpi.name:
            self.skipTest("there is no mpi4py for this library")
        self.check("same.py", mpi.PYTHON, mpi.PROGRAMS / "same.py", regions=())


mpi.for_each_library(globals())
tools.main()
