"""Opening a user's file, compressed or not."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Literal

from xopen import xopen

from lmphos.errors import InputError, LmphosError


def regular_file(path: Path) -> Path:
    if not path.is_file():
        cause = "it is not a regular file" if os.path.lexists(path) else "no such file"
        raise InputError(f"cannot read {path}: {cause}")
    return path


def is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


@contextmanager
def open_input(path: Path, name: str, mode: Literal["rt", "rb"] = "rt") -> Iterator[IO[Any]]:
    """Keep the block to reading: whatever it raises is reported as a fault of the file."""
    try:
        # Descriptions come in any encoding. A replaced byte where it matters is still refused.
        opened = xopen(path, mode, encoding="utf-8-sig", errors="replace", threads=0)  # type: ignore[arg-type]
        with opened as file:
            yield file
    except (LmphosError, MemoryError):
        raise
    except Exception as error:  # each decompressor has exceptions of its own
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', 0) or error}") from error
