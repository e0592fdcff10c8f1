"""The package's own exceptions, and how to tell a lack of memory from a fault of the input."""

import errno
import re

# What the loader, C++, Rust, OpenMP, BLAS, torch and the decompressors say of a failed allocation.
LACK_OF_MEMORY = re.compile(
    r"(?i)out of memory|not enough memory|can(?:not|'t) allocate|unable to allocate|bad_alloc"
    r"|memory allocation|allocation (?:error|fail)|[mr]e?alloc.{0,40}failed|failed to map segment"
    r"|cannot map zero-fill|can't start new thread|failed to (?:launch|spawn).{0,20}thread"
    r"|thread.?creat.{0,60}fail|resource temporarily unavailable|MemoryError"
)


class LmphosError(Exception):
    """A fault that the user can mend. The command line prints it as one line and exits with 2."""


class InputError(LmphosError, ValueError):
    """A file, table or option is not what the step needs."""


class NoQuantitiesError(InputError):
    """The results hold nothing to quantify, or do not say enough of what they hold."""


class ModelError(LmphosError):
    """A model cannot be found, fetched, loaded or run on this machine."""


class OutputError(LmphosError):
    """An output cannot be written."""


def is_out_of_memory(error: BaseException | None) -> bool:
    """Whether this or what led to it is a failed allocation, under any library's name for it."""
    while error is not None:
        if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
            return True
        # Our own messages quote the user's text.
        if not isinstance(error, LmphosError) and LACK_OF_MEMORY.search(str(error)):
            return True
        error = error.__cause__ or error.__context__
    return False


def unreadable(message: str, cause: BaseException) -> Exception:
    """What to raise where a library failed on a file: the file is not to blame for memory."""
    return MemoryError(str(cause)) if is_out_of_memory(cause) else InputError(message)
