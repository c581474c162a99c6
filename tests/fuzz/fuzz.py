"""make fuzz: runs the readers' targets side by side, from fresh seeds.

FUZZ_FLAGS go to libFuzzer, and FUZZ names the readers.
"""
import os
import pathlib
import struct
import subprocess
import sys
import tempfile
import zlib

from support import nsight, tools

NEXT_FILE = b"<<next file>>"
DEVICE_RUN = """ranks 1; 0 3 4 in:cudaLaunchKernel; 0 5 60 in:cudaMemcpy; 0 90 100 MPI_Finalize
work 0 a 10 40 kernel:step launch=3; work 0 a 40 50 copy:out launch=5 bytes=64; work 0 b 20 30 memset:memset"""


def small_traces(extension):
    """Of several kinds, in that format."""
    sources = [*(tools.random_trace(f"run{seed}", seed, 12) for seed in range(3)), tools.scripted_trace("run3", tools.SMALL_RUN),
               tools.scripted_trace("run4", DEVICE_RUN),
               tools.STORED / "pack-1.poppack", tools.STORED / "pack-2.poppack"]
    return [pathlib.Path(tools.converted(source, f"seed{index}{extension}")) for index, source in enumerate(sources)]


def paraver_seeds():
    for file in small_traces(".prv"):
        for text in file.read_bytes(), tools.run("sed", "-E", tools.WITHOUT_OWN_EVENTS, file).stdout.encode():
            yield text + NEXT_FILE + file.with_suffix(".pcf").read_bytes()


def pack_seeds():
    """In the form of plain_pack.h, and as they are."""
    for file in small_traces(".poppack"):
        parts, rest = [], file.read_bytes()[48:]
        while rest:
            stream = zlib.decompressobj()
            parts.append(stream.decompress(rest))
            rest = stream.unused_data
        index = parts.pop()
        ends = [at + 1 for at, byte in enumerate(index) if byte < 0x80]
        yield b"".join(struct.pack("<H", len(part)) + part for part in [index[:ends[-3 * len(parts) - 1]], *parts])
        yield file.read_bytes()
        # A pack without a block.
        definitions = index[:ends[-3 * len(parts) - 1]]
        yield struct.pack("<H", len(definitions)) + definitions


def journal_seeds():
    for folder in sorted(tools.STORED.glob("journal-*")):
        yield NEXT_FILE.join(file.read_bytes() for file in [*sorted(folder.glob("journal/*.journal")), *folder.glob("journal/*.lines")])
    # With requests, and with more events than a tail holds.
    yield NEXT_FILE.join(file.read_bytes() for file in sorted(pathlib.Path(tools.fabricated_journals("ring", 2, 100)).glob("journal/*")))


def nsight_seeds():
    yield pathlib.Path(nsight.everything().write("seed.sqlite")).read_bytes()


SEEDS = {"paraver": paraver_seeds, "pack": pack_seeds, "journal": journal_seeds, "nsight": nsight_seeds}


def start_fuzzer(reader, folder):
    (folder / "corpus").mkdir(parents=True)
    os.chdir(folder)
    for number, seed in enumerate(SEEDS[reader]()):
        pathlib.Path(f"corpus/seed{number}").write_bytes(seed)
    with open("log", "w") as log:
        return subprocess.Popen([tools.BUILD / "tests/fuzzer", f"-artifact_prefix={tools.BUILD}/{reader}-", "-timeout=20",
                                 "-rss_limit_mb=1024", *(os.environ.get("FUZZ_FLAGS") or "-max_total_time=600").split(), "corpus"],
                                env={**os.environ, "FUZZ_READER": reader}, stderr=log)


def main():
    """Prints each fuzzer's log when it has ended, so that the logs do not mix."""
    with tempfile.TemporaryDirectory() as scratch:
        fuzzers = {reader: start_fuzzer(reader, pathlib.Path(scratch, reader)) for reader in os.environ.get("FUZZ", "").split() or SEEDS}
        os.chdir(tools.BUILD)
        for reader, fuzzer in fuzzers.items():
            fuzzer.wait()
            print(f"== {reader}", pathlib.Path(scratch, reader, "log").read_text(errors="replace"), sep="\n", file=sys.stderr)
    failed = [reader for reader, fuzzer in fuzzers.items() if fuzzer.returncode != 0]
    if failed:
        sys.exit(f"The fuzzer failed for: {', '.join(failed)}")


if __name__ == "__main__":
    main()
