"""make bench: the numbers of doc/performance.md and doc/findings.md, as ratios taken in one run. BENCH names the parts to run."""
import os
import tempfile

import analysis
import diagnosis
import recording
from support import tools

PARTS = {name[6:]: part for module in (recording, analysis, diagnosis)
         for name, part in vars(module).items() if name.startswith("bench_")}

if __name__ == "__main__":
    for part in os.environ.get("BENCH", "").split() or PARTS:
        with tempfile.TemporaryDirectory(dir=tools.BUILD) as scratch:
            os.chdir(scratch)
            PARTS[part]()
            os.chdir(tools.BUILD)
