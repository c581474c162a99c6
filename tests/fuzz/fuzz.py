"""make fuzz: runs each reader's target from fresh seeds. FUZZ_FLAGS go to libFuzzer, and FUZZ names the readers."""
import os
import pathlib
import struct
import subprocess
import tempfile
import zlib

from support import tools

NEXT_FILE = b"<<next file>>"
STORED = tools.SOURCE / "tests/stored"


def converted(extension):
    """Small traces of several kinds, in that format."""
    for seed in range(3):
        tools.run(tools.SYNTHESIZE, "random", seed, 12, f"run{seed}/traces.otf2")
    tools.run(tools.SYNTHESIZE, "script", "run3/traces.otf2", input=tools.SMALL_RUN)
    for index, source in enumerate([*(f"run{seed}" for seed in range(4)), STORED / "pack-1.poppack"]):
        subprocess.run([tools.POPTRACE, "convert", source, "-o", f"seed{index}{extension}"], check=True)
        yield pathlib.Path(f"seed{index}{extension}")


def paraver_seeds():
    for file in converted(".prv"):
        for text in file.read_bytes(), tools.run("sed", "-E", tools.WITHOUT_OWN_EVENTS, file).stdout.encode():
            yield text + NEXT_FILE + file.with_suffix(".pcf").read_bytes()


def pack_seeds():
    """In the form of plain_pack.h, and as they are."""
    for file in converted(".poppack"):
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
    for folder in STORED.glob("journal-*"):
        yield NEXT_FILE.join(file.read_bytes() for file in sorted(folder.glob("journal/*.journal")))


for reader in os.environ.get("FUZZ", "").split() or ("paraver", "pack", "journal"):
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.mkdir("corpus")
        for number, seed in enumerate(globals()[f"{reader}_seeds"]()):
            pathlib.Path(f"corpus/seed{number}").write_bytes(seed)
        subprocess.run([tools.BUILD / "tests/fuzzer", f"-artifact_prefix={tools.BUILD}/{reader}-", "-timeout=20", "-rss_limit_mb=1024",
                        *(os.environ.get("FUZZ_FLAGS") or "-max_total_time=600").split(), "corpus"],
                       env={**os.environ, "FUZZ_READER": reader}, check=True)
        os.chdir(tools.BUILD)
