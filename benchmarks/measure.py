"""What the benchmarks share: where the data is, timing of whole processes, and tables."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
DATA = ROOT.parent / "shared" / "data"
MS = DATA / "ms"
HUMAN_FASTA = MS / "fasta" / "human_sp_td.fasta.xz"
LMPHOS = [sys.executable, "-m", "lmphos"]

# A child's peak memory starts from its parent's, so a small process stands between them.
_LAUNCHER = """
import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen(sys.argv[2:]).pid, 0)
open(sys.argv[1], "w").write(f"{usage.ru_utime + usage.ru_stime} {usage.ru_maxrss}")
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # at the peak


def measure(*command: str | os.PathLike[str]) -> Cost:
    """The cost of one whole process, which must succeed."""
    with tempfile.NamedTemporaryFile("r") as record:
        launcher = [sys.executable, "-S", "-c", _LAUNCHER, record.name]
        start = time.perf_counter()
        done = subprocess.run([*launcher, *map(str, command)], capture_output=True, text=True)
        seconds = time.perf_counter() - start
        if done.returncode:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
        cpu_seconds, kilobytes = map(float, record.read().split())
    return Cost(seconds, cpu_seconds, kilobytes / 1024)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, a row at a time."""
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
