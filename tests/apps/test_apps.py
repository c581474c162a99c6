"""make check-apps: five of Debian's applications, recorded unmodified at two ranks."""
import gzip
import pathlib
import shutil

from support import mpi, tools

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


class Applications(mpi.Case):
    def packaged(self, package, ending):
        return next(pathlib.Path(path) for path in self.succeed("dpkg", "-L", package).stdout.splitlines() if path.endswith(ending))

    def check(self, *command, sign, output=None, **settings):
        done = self.succeed(tools.POPTRACE, "record", "-o", "trace", "--", *self.mpi.launcher(2, tuned=False), *command, **settings)
        self.assertIn(sign, pathlib.Path(output).read_text() if output else done.stdout)
        self.assertEqual(mpi.warnings_in(done), [])
        figures, info = self.assert_whole(), self.info("trace")
        print(f"\n{command[0]}: {info['mpi_calls']} calls, {figures['messages']} messages, none unmatched, "
              f"{info['size_bytes'] / 1e6:.1f} MB")
        calibrated = self.document("simulate", "--calibrate", "trace")["predicted_runtime_s"] / figures["runtime_s"]
        print(f"calibrated replay {calibrated - 1:+.1%}, ideal network {figures['transfer_efficiency'] - 1:+.1%}")

    def test_lammps(self):
        self.check("lmp", "-in", self.packaged("lammps-examples", "/melt/in.melt"), sign="Loop time")
        self.assertEqual(self.analyze("--window", "auto", "trace")["iterations"], 250)

    def test_quantum_espresso(self):
        shutil.copy(self.packaged("quantum-espresso-data", "/Si.pz-vbc.UPF"), ".")
        pathlib.Path("in").write_text(SILICON)
        self.check("pw.x", "-in", "in", sign="convergence has been achieved")

    def test_cp2k(self):
        pathlib.Path("in").write_text(WATER)
        self.check(shutil.which("cp2k.psmp") or "cp2k.popt", "-i", "in", sign="SCF run converged")

    def test_openfoam(self):
        shutil.copytree(self.packaged("openfoam-examples", "/icoFoam/cavity/cavity"), ".", dirs_exist_ok=True)
        for file in pathlib.Path().rglob("*.gz"):
            file.with_suffix("").write_bytes(gzip.decompress(file.read_bytes()))
        pathlib.Path("system/decomposeParDict").write_text(
            "FoamFile {version 2.0; format ascii; class dictionary; object decomposeParDict;}\n"
            "numberOfSubdomains 2; method simple; coeffs {n (2 1 1);}\n")
        settings = {"WM_PROJECT_DIR": "/usr/share/openfoam"}
        self.succeed("blockMesh", env=settings)
        self.succeed("decomposePar", env=settings)
        self.check("icoFoam", "-parallel", sign="\nEnd", env=settings)

    def test_hpcc(self):
        text = self.packaged("hpcc", "/_hpccinf.txt").read_text()
        pathlib.Path("hpccinf.txt").write_text(text.replace("2            Ps", "1            Ps"))
        self.check("hpcc", sign="Success=1", output="hpccoutf.txt")


tools.main()
