"""Opening a user's file, compressed or not."""

import io
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, Literal

from xopen import xopen

from lmphos.errors import InputError, LmphosError, unreadable


def regular_file(path: Path) -> Path:
    if not path.is_file():
        cause = "it is not a regular file" if os.path.lexists(path) else "no such file"
        raise InputError(f"cannot read {path}: {cause}")
    return path


def is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def only_member(archive: zipfile.ZipFile, name: str) -> str:
    members = [
        member
        for member in archive.namelist()
        if not member.endswith(("/", ".DS_Store")) and not member.startswith("__MACOSX/")
    ]
    if len(members) != 1:
        raise InputError(f"{name} holds {len(members)} files, not one; unpack it first")
    return members[0]


@contextmanager
def faults_of_reading(name: str) -> Iterator[None]:
    try:
        yield
    except LmphosError:
        raise
    except Exception as error:  # each decompressor has exceptions of its own
        cause = getattr(error, "strerror", None) or error
        raise unreadable(f"cannot read {name}: {cause}", error) from error


@contextmanager
def open_input(path: Path, name: str, mode: Literal["rt", "rb"] = "rt") -> Iterator[IO[Any]]:
    """Keep the block to reading: whatever it raises is reported as a fault of the file."""
    with faults_of_reading(name), ExitStack() as stack:
        packed: Any = path
        if is_zip(path):
            archive = stack.enter_context(zipfile.ZipFile(path))
            packed = stack.enter_context(archive.open(only_member(archive, name)))
        file: Any = stack.enter_context(xopen(packed, "rb", threads=0))
        if mode == "rt":
            # UTF-8, or UTF-16 as Excel's "Unicode text" is. Descriptions come in any encoding, and
            # a replaced byte where it matters is still refused.
            encoding = json.detect_encoding(file.peek(4)[:4])
            file = stack.enter_context(io.TextIOWrapper(file, encoding, errors="replace"))
        yield file
