"""FASTA text to proteins, one record at a time."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lmphos.errors import InputError
from lmphos.files.opening import open_input
from lmphos.proteins.protein import Protein

MAX_RESIDUES = 1_000_000
MAX_LINE_CHARACTERS = 2_000_000
MAX_NAME_CHARACTERS = 10_000  # each site's row repeats it

_NOT_A_RESIDUE = re.compile(r"[^A-Za-z*\s]")


class Record(NamedTuple):
    """A record as written, before any check."""

    place: str  # for messages
    header: str
    text: str


def read_lines(path: Path, name: str) -> Iterator[str]:
    with open_input(path, name) as file:
        yield from iter(partial(file.readline, MAX_LINE_CHARACTERS + 1), "")


def split_records(lines: Iterable[str], name: str) -> Iterator[Record]:
    place, header, size = "", None, 0
    parts: list[str] = []
    for number, written in enumerate(lines, start=1):
        # Files joined with `cat` have a byte-order mark at each seam.
        line = written.strip().lstrip("\ufeff")
        if line.startswith(">"):
            if header is not None:
                yield Record(place, header, "".join(parts))
            place, header, parts, size = f"{name}, line {number}", line[1:], [], 0
        elif not line or line[0] in ";#":
            pass
        elif header is None:
            raise InputError(
                f"{name}, line {number}: not FASTA: expected a header that starts with '>', "
                f"found {line[:30]!r}"
            )
        else:
            if not (line.isalpha() and line.isascii()):
                line = _residues_only(line, f"{name}, line {number}")
            parts.append(line)
            if (size := size + len(line)) > MAX_RESIDUES + 1:
                raise _too_long(place, "".join(parts))
        if len(written) > MAX_LINE_CHARACTERS:
            raise InputError(f"{name}, line {number}: over {MAX_LINE_CHARACTERS:,} characters long")
    if header is not None:
        yield Record(place, header, "".join(parts))


def make_record(place: str, header: object, text: object) -> Record:
    """A record from a name and a sequence in memory or in a table."""
    if not (isinstance(header, str) and isinstance(text, str)):
        raise InputError(f"{place}: the name and the sequence must both be text")
    return Record(place, header, _residues_only(text, place))


def to_protein(record: Record) -> Protein:
    """Its sequence may be empty."""
    name, description, *_ = *record.header.strip().split(None, 1), "", ""
    if not name:
        raise InputError(f"{record.place}: the header has no name")
    if len(name) > MAX_NAME_CHARACTERS:
        raise InputError(f"{record.place}: the name is over {MAX_NAME_CHARACTERS:,} characters")
    sequence = record.text.upper().rstrip("*")
    if len(sequence) > MAX_RESIDUES:
        raise _too_long(record.place, sequence)
    return Protein(name, sequence.replace("*", "X"), description)


def _residues_only(text: str, place: str) -> str:
    if found := _NOT_A_RESIDUE.search(text):
        hint = "; remove the alignment's gaps" if found[0] in "-." else ""
        raise InputError(f"{place}: {found[0]!r} is not an amino acid{hint}")
    return "".join(text.split())


def is_nucleotides(sequence: str) -> bool:
    """Nearly all bases, and each of the four: a run of alanines and threonines is a protein."""
    start = sequence[:2000].strip("N") or sequence.strip("N")[:2000]
    if start.count("L") + start.count("E") > len(start) / 20:
        return False
    a, c, g, t, u, n = map(start.count, "ACGTUN")
    return min(a, c, g, t + u) > 0 and a + c + g + t + u + n >= 0.9 * len(start)


def nucleotide_error(place: str) -> InputError:
    return InputError(f"{place}: this is DNA or RNA, not protein; translate it first")


def _too_long(place: str, text: str) -> InputError:
    if is_nucleotides(text.upper()):
        return nucleotide_error(place)
    return InputError(f"{place}: the sequence is over the limit of {MAX_RESIDUES:,} residues")
