"""The proteins that a user gives, from a file or from memory: streamed, or held by name."""

import hashlib
import io
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pyarrow as pa

from lmphos.columns.arrays import Flags, Indexes, encode
from lmphos.errors import InputError
from lmphos.files.provenance import file_sha256
from lmphos.proteins.fasta import Record, make_record, read_lines, split_records, to_protein
from lmphos.proteins.marks import (
    CONTAMINANT_NAME,
    DECOY_NAME,
    has_mark,
    has_prefix,
    with_rearranged_twins,
)
from lmphos.proteins.protein import Protein
from lmphos.proteins.record_checks import check_every_record

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

# A path or "-", or a list of them; FASTA text; {name: sequence}; (name, sequence) pairs; or a
# DataFrame with the columns `protein` and `sequence`.
FastaSource: TypeAlias = (
    "str | os.PathLike[str] | Mapping[str, str] | Iterable[tuple[str, str]] | pd.DataFrame"
    " | Sequence[str | os.PathLike[str]] | Proteome"
)
_IN_MEMORY = "the proteins in memory"


class ProteinStream:
    """Proteins that can be read any number of times. All are checked before the first is given."""

    def __init__(self, files: Mapping[str, str], records: Callable[[], Iterable[Record]]) -> None:
        """`files` has the SHA-256 of each, by its name."""
        self._records = records
        name = " and ".join(files)
        self.checks = check_every_record(records, name)
        for note, count in self.checks.notes.items():
            log.warning("%s: %s: %s", name, note, f"{count:,}")
        # The entry for a table's `inputs`.
        each = [{"name": Path(path).name, "sha256": sha256} for path, sha256 in files.items()]
        self.origin: dict[str, Any] = each[0] | self.checks.notes
        if len(each) > 1:
            self.origin |= {
                "name": " and ".join(file["name"] for file in each),
                "sha256": hashlib.sha256("".join(files.values()).encode()).hexdigest(),
                "files": each,
            }

    def __iter__(self) -> Iterator[Protein]:
        return self.among(self.checks.kept)

    def among(self, chosen: Flags) -> Iterator[Protein]:
        """`chosen` has a flag for each record."""
        return map(to_protein, compress(self._records(), chosen.tobytes().rstrip(b"\0")))


@dataclass(frozen=True)
class Proteome:
    """Every protein of a FASTA, in its order."""

    proteins: list[Protein] = field(repr=False)
    index: dict[str, int] = field(repr=False)  # from a name to its place in `proteins`
    origin: dict[str, Any]  # the entry for a table's `inputs`
    named_prefixes: frozenset[str] = frozenset()  # of decoys, as the user gave them

    def with_decoy_prefixes(self, prefixes: Iterable[str]) -> "Proteome":
        named = self.named_prefixes.union(prefixes)
        return self if named == self.named_prefixes else replace(self, named_prefixes=named)

    @cached_property
    def _decoys(self) -> tuple[Flags, set[str]]:
        marked = has_mark(self.names, DECOY_NAME) | has_prefix(self.names, self.named_prefixes)
        return with_rearranged_twins(marked, self.proteins, self.index)

    @property
    def is_decoy(self) -> Flags:
        return self._decoys[0]

    @property
    def found_prefixes(self) -> set[str]:
        """Of decoys with no usual mark, which their sequences give away."""
        return self._decoys[1]

    @cached_property
    def is_contaminant(self) -> Flags:
        return has_mark(self.names, CONTAMINANT_NAME)

    @property
    def is_target(self) -> Flags:
        return ~self.is_decoy & ~self.is_contaminant

    @cached_property
    def names(self) -> pa.Array:
        return pa.array(list(self.index), pa.string())

    def names_of(self, ids: Iterable[int]) -> list[str]:
        return [self.proteins[number].name for number in ids]

    def ids_of(self, names: pa.Array | pa.ChunkedArray) -> Indexes:
        """The place of each in `proteins`, or -1."""
        codes, distinct = encode(names)
        ids = [self.index.get(name, -1) for name in distinct.to_pylist()]
        return np.array(ids, np.int64)[codes]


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
    elif paths := _paths_in(source):
        with ExitStack() as stack:
            files = {
                "standard input" if given == "-" else str(given): stack.enter_context(
                    _rereadable(given)
                )
                for given in dict.fromkeys(paths)
            }

            def records() -> Iterator[Record]:
                return chain.from_iterable(
                    split_records(read_lines(path, name), name) for name, path in files.items()
                )

            again = list(records()).__iter__ if hold else records
            yield ProteinStream({name: file_sha256(path) for name, path in files.items()}, again)
    else:
        pairs = enumerate(_pairs(source), start=1)
        yield _held([make_record(f"{_IN_MEMORY}, record {n}", *pair) for n, pair in pairs])


def _paths_in(source: Any) -> Sequence[str | os.PathLike[str]]:
    items = source if isinstance(source, list | tuple) else [source]
    return items if all(isinstance(item, str | os.PathLike) for item in items) else []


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
    return ProteinStream({_IN_MEMORY: digest.hexdigest()}, lambda: records)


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
