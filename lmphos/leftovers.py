"""What a job has half written, noted for the process that tidies up if the job crashes."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import IO

journal: IO[bytes] | None = None


def note(partial: Path, new_folders: list[Path]) -> None:
    if journal is not None:
        journal.write(b"\0".join(map(os.fsencode, [partial, *new_folders])) + b"\0\0")
        journal.flush()


def remove(partial: Path, new_folders: list[Path]) -> None:
    """The folders, innermost first, were made for it. They stay if they hold anything else."""
    if partial.is_dir():
        shutil.rmtree(partial)
    elif partial.exists():
        partial.unlink()
    with suppress(OSError):
        for folder in new_folders:
            folder.rmdir()


def remove_noted(noted: bytes) -> None:
    for entry in reversed(noted.split(b"\0\0")[:-1]):
        partial, *new_folders = map(Path, map(os.fsdecode, entry.split(b"\0")))
        remove(partial, new_folders)
