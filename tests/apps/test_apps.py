"""make check-apps: five of Debian's applications, recorded unmodified at two ranks. Debian builds them for Open MPI."""
import gzip
import shutil
from pathlib import Path

from support.checks import assert_complete_recording
from support.tools import analyze, document, info, poptrace, succeed, warnings_in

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


def record(mpi, *command, **settings):
    """Checks the recording, prints its size and how well it is replayed, and returns the application's output."""
    assert warnings_in(poptrace("record", "--compact", "-o", "compact", "--", *mpi.launcher(2, tuned=False), *command, **settings)) == []
    done = poptrace("record", "-o", "trace", "--", *mpi.launcher(2, tuned=False), *command, **settings)
    assert warnings_in(done) == []
    metrics, summary = assert_complete_recording(), info("trace")
    print(f"\n{command[0]}: {summary['mpi_calls']} calls, {metrics['messages']} messages, none unmatched, "
          f"{summary['size_bytes'] / 1e6:.1f} MB")
    compact = info("compact")
    assert compact["complete"]
    print(f"with --compact {compact['size_bytes'] / 1e6:.2f} MB, {compact['size_bytes'] / compact['mpi_calls']:.1f} bytes a call")
    calibrated = document("simulate", "--calibrate", "trace")["predicted_runtime_s"] / metrics["runtime_s"]
    print(f"calibrated replay {calibrated - 1:+.1%}, ideal network {metrics['transfer_efficiency'] - 1:+.1%}")
    return done.stdout


def test_lammps(openmpi):
    assert "Loop time" in record(openmpi, "lmp", "-in", packaged("lammps-examples", "/melt/in.melt"))
    assert analyze("--window", "auto", "trace")["iterations"] == 250


def test_quantum_espresso(openmpi):
    shutil.copy(packaged("quantum-espresso-data", "/Si.pz-vbc.UPF"), ".")
    Path("in").write_text(SILICON)
    assert "convergence has been achieved" in record(openmpi, "pw.x", "-in", "in")


def test_cp2k(openmpi):
    Path("in").write_text(WATER)
    assert "SCF run converged" in record(openmpi, shutil.which("cp2k.psmp") or "cp2k.popt", "-i", "in")


def test_openfoam(openmpi):
    shutil.copytree(packaged("openfoam-examples", "/icoFoam/cavity/cavity"), ".", dirs_exist_ok=True)
    for file in Path().rglob("*.gz"):
        file.with_suffix("").write_bytes(gzip.decompress(file.read_bytes()))
    Path("system/decomposeParDict").write_text(
        "FoamFile {version 2.0; format ascii; class dictionary; object decomposeParDict;}\n"
        "numberOfSubdomains 2; method simple; coeffs {n (2 1 1);}\n")
    settings = {"WM_PROJECT_DIR": "/usr/share/openfoam"}
    succeed("blockMesh", env=settings)
    succeed("decomposePar", env=settings)
    assert "\nEnd" in record(openmpi, "icoFoam", "-parallel", env=settings)


def test_hpcc(openmpi):
    text = packaged("hpcc", "/_hpccinf.txt").read_text()
    Path("hpccinf.txt").write_text(text.replace("2            Ps", "1            Ps"))
    record(openmpi, "hpcc")
    assert "Success=1" in Path("hpccoutf.txt").read_text()
