"""Files and folders that appear whole or not at all."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path

from lmphos import leftovers
from lmphos.errors import OutputError
from lmphos.files.stored import PathLike

_waiting: ContextVar[ExitStack | None] = ContextVar("waiting", default=None)


@contextmanager
def together() -> Iterator[None]:
    """What `atomic` writes in this block appears when the block ends well, or none of it does.

    A fault then never leaves one run's sites beside another's evidence.
    """
    with ExitStack() as stack:
        token = _waiting.set(_waiting.get() or stack)
        try:
            yield
        finally:
            _waiting.reset(token)


@contextmanager
def atomic(destination: PathLike) -> Iterator[Path]:
    """Yields a hidden path to write to, which becomes `destination` if the block ends well."""
    with ExitStack() as stack, _faults_of(destination):
        yield (_waiting.get() or stack).enter_context(_renamed_at_the_end(destination))


@contextmanager
def _renamed_at_the_end(destination: PathLike) -> Iterator[Path]:
    path = Path(destination).resolve()
    partial = path.with_name(f".lmphos-{secrets.token_hex(6)}.partial")
    new_folders = [folder for folder in path.parents if not folder.exists()]
    leftovers.note(partial, new_folders)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield partial
        with _faults_of(destination):
            partial.replace(path)
    finally:
        leftovers.remove(partial, new_folders)


@contextmanager
def _faults_of(destination: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"cannot write {destination}: {error.strerror or error}") from error
