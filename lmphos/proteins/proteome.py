"""The proteins that a user gives, from a file or from memory: streamed, or held by name."""

import hashlib
import io
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from lmphos.errors import InputError
from lmphos.proteins.census import take_census
from lmphos.proteins.fasta import Record, make_record, read_lines, split_records, to_protein
from lmphos.proteins.marks import CONTAMINANT_NAME, DECOY_NAME, has_mark, with_rearranged_twins
from lmphos.proteins.protein import Protein
from lmphos.tables.arrays import Flags
from lmphos.tables.provenance import file_sha256

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

# A path or "-"; FASTA text; {name: sequence}; (name, sequence) pairs; or a DataFrame with the
# columns `protein` and `sequence`.
FastaSource: TypeAlias = (
    "str | os.PathLike[str] | Mapping[str, str] | Iterable[tuple[str, str]] | pd.DataFrame"
    " | Proteome"
)
_IN_MEMORY = "the proteins in memory"


class ProteinStream:
    """Proteins that can be read any number of times. All are checked before the first is given."""

    def __init__(self, name: str, sha256: str, records: Callable[[], Iterable[Record]]) -> None:
        self._records = records
        self.census = take_census(records, name)
        for note, count in self.census.notes.items():
            log.warning("%s: %s: %s", name, note, f"{count:,}")
        # The entry for a table's `inputs`.
        self.origin = {"name": Path(name).name, "sha256": sha256, **self.census.notes}

    def __iter__(self) -> Iterator[Protein]:
        return self.among(self.census.kept)

    def among(self, chosen: Flags) -> Iterator[Protein]:
        """`chosen` has a flag for each record."""
        return map(to_protein, compress(self._records(), chosen.tobytes().rstrip(b"\0")))


@dataclass(frozen=True)
class Proteome:
    """Every protein of a FASTA, in its order."""

    proteins: list[Protein] = field(repr=False)
    index: dict[str, int] = field(repr=False)  # from a name to its place in `proteins`
    origin: dict[str, Any]  # the entry for a table's `inputs`

    @cached_property
    def is_decoy(self) -> Flags:
        return with_rearranged_twins(has_mark(self.names, DECOY_NAME), self.proteins, self.index)

    @cached_property
    def is_contaminant(self) -> Flags:
        return has_mark(self.names, CONTAMINANT_NAME)

    @property
    def is_target(self) -> Flags:
        return ~self.is_decoy & ~self.is_contaminant

    @cached_property
    def names(self) -> pa.Array:
        return pa.array(list(self.index), pa.string())


def load_proteome(source: FastaSource) -> Proteome:
    if isinstance(source, Proteome):
        return source
    with open_proteins(source, hold=True) as stream:
        proteins = list(stream)
    index = {protein.name: number for number, protein in enumerate(proteins)}
    return Proteome(proteins, index, stream.origin)


@contextmanager
def open_proteins(source: FastaSource, hold: bool = False) -> Iterator[ProteinStream]:
    """With `hold`, a file is read once, and its records stay in memory."""
    if isinstance(source, str) and source.lstrip("\ufeff \r\n").startswith(">"):
        lines = io.StringIO(source, newline=None)
        yield _held(list(split_records(lines, _IN_MEMORY)))
    elif isinstance(source, str | os.PathLike):
        name = "standard input" if source == "-" else str(source)
        with _rereadable(source) as path:

            def records() -> Iterator[Record]:
                return split_records(read_lines(path, name), name)

            again = list(records()).__iter__ if hold else records
            yield ProteinStream(name, file_sha256(path), again)
    else:
        pairs = enumerate(_pairs(source), start=1)
        yield _held([make_record(f"{_IN_MEMORY}, record {n}", *pair) for n, pair in pairs])


def _pairs(source: Any) -> Iterable[tuple[str, str]]:
    if isinstance(source, Proteome):
        return [(f"{p.name} {p.description}", p.sequence) for p in source.proteins]
    if hasattr(source, "columns"):
        if not {"protein", "sequence"} <= set(source.columns):
            raise InputError("a table of proteins needs the columns protein and sequence")
        return zip(source["protein"], source["sequence"], strict=True)
    pairs = list(source.items() if hasattr(source, "items") else source)
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise InputError("give proteins as a path, {name: sequence} or (name, sequence) pairs")
    return pairs


def _held(records: list[Record]) -> ProteinStream:
    digest = hashlib.sha256()
    for record in records:
        digest.update(f">{record.header}\n{record.text}\n".encode())
    return ProteinStream(_IN_MEMORY, digest.hexdigest(), lambda: records)


@contextmanager
def _rereadable(source: str | os.PathLike[str]) -> Iterator[Path]:
    """A pipe can be read once only, so it is copied to a temporary file."""
    path = Path(source)
    if source != "-":
        if not os.access(path, os.R_OK) or path.is_dir():
            raise InputError(f"cannot read {source}: no such file, or no permission")
        if path.is_file():
            yield path
            return
    with tempfile.NamedTemporaryFile(prefix="lmphos-") as copy:
        if source == "-":
            shutil.copyfileobj(sys.stdin.buffer, copy)
        else:
            with path.open("rb") as pipe:
                shutil.copyfileobj(pipe, copy)
        copy.flush()
        yield Path(copy.name)
