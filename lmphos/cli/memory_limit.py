"""A job under `ulimit -v` or `-d`, watched by a process that outlives it.

There an allocation can fail anywhere, and compiled libraries then abort, crash, hang or print
warnings of their own, where Python cannot catch it.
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
from typing import IO, NamedTuple, NoReturn, TextIO

from lmphos import leftovers
from lmphos.errors import LACK_OF_MEMORY

OUT_OF_MEMORY = 137  # the status of a job killed for its memory, which pipelines retry with more
_CRASHES = {-signal.SIGABRT, -signal.SIGSEGV, -signal.SIGBUS}
_STOPS = {signal.SIGINT: "interrupted", signal.SIGTERM: "terminated"}
_PR_SET_PDEATHSIG, _M_ARENA_MAX = 1, -8
# One of torch's libraries, or a thread's stack and heap, may ask for this much at once.
_LARGEST_REQUEST = 2**27
_PATIENCE_SECONDS = 3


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
    return _is_near_limit(os.getpid(), "VmPeak")


def _is_near_limit(process: int, measure: str) -> bool:
    with suppress(OSError, IndexError):  # not Linux, or the process has ended
        status = Path(f"/proc/{process}/status").read_text()
        for kind, name in ((resource.RLIMIT_AS, measure), (resource.RLIMIT_DATA, "VmData")):
            limit, used = resource.getrlimit(kind)[0], int(status.split(f"{name}:")[1].split()[0])
            if limit != resource.RLIM_INFINITY and (used << 10) + _LARGEST_REQUEST > limit:
                return True
    return False


class _Usage(NamedTuple):
    page_faults: int
    user_ticks: int
    system_ticks: int


class _StallGuard:
    """OpenBLAS asks for its buffer for ever, and Python waits for a thread that could not start.

    Such a job is at its limit, touches no new page, and computes less than it calls the kernel.
    """

    def __init__(self, process: int) -> None:
        self._process = process
        self._before: _Usage | None = None

    def __call__(self, *_: object) -> None:
        before, self._before = self._before, None
        if not _is_near_limit(self._process, "VmSize"):
            return
        with suppress(OSError):
            cells = Path(f"/proc/{self._process}/stat").read_text().rpartition(")")[2].split()
            now = self._before = _Usage(*(int(cells[place]) for place in (7, 11, 12)))
            if before is not None:
                since = _Usage(*(new - old for new, old in zip(now, before, strict=True)))
                if not since.page_faults and since.user_ticks <= since.system_ticks:
                    os.kill(self._process, signal.SIGABRT)


def watch(job: Callable[[TextIO], NoReturn], fail: Callable[[str, int], NoReturn]) -> NoReturn:
    """The job gets a stream for its log. The rest of its stderr is held back until it ends."""
    scratch = Path(tempfile.mkdtemp(prefix="lmphos-"))
    held_back, journal = (tempfile.TemporaryFile(buffering=0) for _ in range(2))  # noqa: SIM115
    if (child := os.fork()) == 0:
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            _reserve_little_address_space()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump is output left behind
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
    signal.signal(signal.SIGALRM, _StallGuard(child))
    signal.setitimer(signal.ITIMER_REAL, _PATIENCE_SECONDS, _PATIENCE_SECONDS)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    signal.setitimer(signal.ITIMER_REAL, 0)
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


def _reserve_little_address_space() -> None:
    """Arrow's own allocator reserves a gigabyte, and glibc's 64 MB for each of Polars' threads."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    with suppress(AttributeError):  # musl has no arenas
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def _contents(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read()
