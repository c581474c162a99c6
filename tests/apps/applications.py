"""Seven of Debian's applications. Each function writes the input into the working folder, and says how to run it at two ranks.

With `long`, the run takes some seconds, enough for a thousand samples or more.
"""
import collections
import gzip
import shutil
from pathlib import Path

from support.tools import succeed

# `sign` is in the output of a run that has gone well.
Run = collections.namedtuple("Run", "command sign env", defaults=[None])

LAPLACE = """import sys
import petsc4py
petsc4py.init()
from petsc4py import PETSc

def assemble(matrix, side):
    for row in range(*matrix.getOwnershipRange()):
        neighbours = [other for other in (row - side, row - 1, row + 1, row + side) if 0 <= other < side * side]
        matrix.setValues(row, [row] + neighbours, [4.0] + [-1.0] * len(neighbours))
    matrix.assemble()

side = int(sys.argv[1])
matrix = PETSc.Mat().createAIJ(side * side, nnz=(5, 5))
assemble(matrix, side)
solution, source = matrix.createVecs()
source.set(1)
solver = PETSc.KSP().create()
solver.setOperators(matrix)
solver.setType("cg")
solver.setTolerances(rtol=1e-12)
solver.solve(source, solution)
PETSc.Sys.Print("converged", solver.converged)
"""

SILICON = """&control
  calculation='scf', pseudo_dir='.', outdir='.'
/
&system
  ibrav=2, celldm(1)=10.2, nat=2, ntyp=1, ecutwfc=30
/
&electrons
/
ATOMIC_SPECIES
Si 28.086 Si.pz-vbc.UPF
ATOMIC_POSITIONS alat
Si 0 0 0
Si 0.25 0.25 0.25
K_POINTS automatic
4 4 4 1 1 1
"""

WATER = """&GLOBAL\nRUN_TYPE ENERGY\n&END\n&FORCE_EVAL\n&DFT\nBASIS_SET_FILE_NAME GTH_BASIS_SETS\nPOTENTIAL_FILE_NAME GTH_POTENTIALS
&MGRID\nCUTOFF 150\n&END\n&XC\n&XC_FUNCTIONAL PADE\n&END\n&END\n&END\n&SUBSYS\n&CELL\nABC 6 6 6\n&END
&COORD\nO 0 0 0\nH 0 0.76 0.59\nH 0 -0.76 0.59\n&END\n&KIND H\nBASIS_SET DZVP-GTH\nPOTENTIAL GTH-PADE-q1\n&END
&KIND O\nBASIS_SET DZVP-GTH\nPOTENTIAL GTH-PADE-q6\n&END\n&END\n&END\n"""


def packaged(package, ending):
    """The file or folder of a Debian package whose path ends so."""
    return next(Path(path) for path in succeed("dpkg", "-L", package).stdout.splitlines() if path.endswith(ending))


def lammps(long=False):
    text = packaged("lammps-examples", "/melt/in.melt").read_text()
    Path("in").write_text(text + ("run 6000\n" if long else ""))
    return Run(["lmp", "-in", "in"], "Loop time")


def quantum_espresso(long=False):
    shutil.copy(packaged("quantum-espresso-data", "/Si.pz-vbc.UPF"), ".")
    Path("in").write_text(SILICON.replace("=30", "=80").replace("4 4 4", "8 8 8") if long else SILICON)
    return Run(["pw.x", "-in", "in"], "convergence has been achieved")


def cp2k(long=False):
    Path("in").write_text(WATER.replace("CUTOFF 150", "CUTOFF 600").replace("6 6 6", "8 8 8") if long else WATER)
    return Run([shutil.which("cp2k.psmp") or "cp2k.popt", "-i", "in"], "SCF run converged")


def openfoam(long=False):
    shutil.copytree(packaged("openfoam-examples", "/icoFoam/cavity/cavity"), ".", dirs_exist_ok=True)
    for file in Path().rglob("*.gz"):
        file.with_suffix("").write_bytes(gzip.decompress(file.read_bytes()))
    Path("system/decomposeParDict").write_text(
        "FoamFile {version 2.0; format ascii; class dictionary; object decomposeParDict;}\n"
        "numberOfSubdomains 2; method simple; coeffs {n (2 1 1);}\n")
    if long:
        succeed("sed", "-i", "s/(20 20 1)/(160 160 1)/", "system/blockMeshDict")
        succeed("sed", "-i", "-E", "s/^deltaT .*/deltaT 0.0005;/; s/^endTime .*/endTime 0.03;/", "system/controlDict")
    env = {"WM_PROJECT_DIR": "/usr/share/openfoam"}
    succeed("blockMesh", env=env)
    succeed("decomposePar", env=env)
    return Run(["icoFoam", "-parallel"], "\nEnd", env)


def hpcc(long=False):
    text = packaged("hpcc", "/_hpccinf.txt").read_text().replace("2            Ps", "1            Ps")
    Path("hpccinf.txt").write_text(text.replace("1000         Ns", "2500         Ns") if long else text)
    return Run(["hpcc"], "")


def gromacs(long=False):
    Path("topol.top").write_text('#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n[ system ]\nwater\n[ molecules ]\n')
    Path("grompp.mdp").write_text(f"nsteps = {2000 if long else 200}\ndt = 0.001\ncoulombtype = PME\ngen-vel = yes\n")
    succeed("gmx", "solvate", "-cs", "spc216.gro", "-box", "3.724", "-p", "topol.top", "-o", "conf.gro")
    succeed("gmx", "grompp")
    return Run(["gmx_mpi", "mdrun", "-ntomp", "1", "-noconfout"], "Performance:")


def petsc4py(long=False):
    Path("laplace.py").write_text(LAPLACE)
    folder = next(Path("/usr/lib/petscdir").glob("petsc[0-9]*/*-real"))
    return Run(["/usr/bin/python3", "laplace.py", 800 if long else 100], "converged True", {"PETSC_DIR": folder})


ALL = (lammps, quantum_espresso, cp2k, openfoam, hpcc, gromacs, petsc4py)
