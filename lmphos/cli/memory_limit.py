"""A job under `ulimit -v` or `-d`, watched by a process that outlives it.

There an allocation can fail anywhere, and compiled libraries then abort, crash or print warnings
of their own, where Python cannot catch it.
"""

import ctypes
import os
import resource
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, NoReturn, TextIO

from lmphos import leftovers
from lmphos.errors import LACK_OF_MEMORY

OUT_OF_MEMORY = 137  # the status of a job killed for its memory, which pipelines retry with more
_CRASHES = {-signal.SIGABRT, -signal.SIGSEGV, -signal.SIGBUS}
_STOPS = {signal.SIGINT: "interrupted", signal.SIGTERM: "terminated"}
_PR_SET_PDEATHSIG = 1
# One of torch's libraries, or a thread's stack and heap, may ask for this much at once.
_LARGEST_REQUEST = 2**27


def memory_limit() -> int | None:
    """In bytes."""
    limits = {resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)}
    return min(limits - {resource.RLIM_INFINITY}, default=None)


def out_of_memory_message() -> str:
    if (limit := memory_limit()) is None:
        return "out of memory"
    return f"out of memory, under the limit of {limit >> 20:,} MB from ulimit"


def has_reached_limit() -> bool:
    """Some libraries swallow a failed allocation, and fail later in other words."""
    limit, status = resource.getrlimit(resource.RLIMIT_AS)[0], Path("/proc/self/status")
    if limit == resource.RLIM_INFINITY or not status.exists():
        return False
    peak = int(status.read_text().partition("VmPeak:")[2].split()[0]) << 10
    return peak + _LARGEST_REQUEST > limit


def watch(job: Callable[[TextIO], NoReturn], fail: Callable[[str, int], NoReturn]) -> NoReturn:
    """The job gets a stream for its log. The rest of its stderr is held back until it ends."""
    scratch = Path(tempfile.mkdtemp(prefix="lmphos-"))
    held_back, journal = (tempfile.TemporaryFile(buffering=0) for _ in range(2))  # noqa: SIM115
    if (child := os.fork()) == 0:
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        tempfile.tempdir, leftovers.journal = str(scratch), journal
        log = os.fdopen(os.dup(2), "w", errors="backslashreplace")
        os.dup2(held_back.fileno(), 2)
        job(log)

    stops: list[signal.Signals] = []

    def stop(number: int, _: object) -> None:
        stops.append(signal.Signals(number))
        with suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL)

    for number in _STOPS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    shutil.rmtree(scratch, ignore_errors=True)
    leftovers.remove_noted(_contents(journal))
    said = _contents(held_back).decode(errors="replace")
    if stops:
        fail(_STOPS[stops[0]], 128 + stops[0])
    is_explained = status in (0, 2)
    if status in (OUT_OF_MEMORY, *_CRASHES) or (not is_explained and LACK_OF_MEMORY.search(said)):
        fail(out_of_memory_message(), OUT_OF_MEMORY)
    with suppress(OSError):
        sys.stderr.write(said)
    sys.exit(status if status >= 0 else 128 - status)


def _contents(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read()
