"""The checks that need every record of a FASTA, in 20 bytes for each."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress, islice

import numpy as np
from numpy.typing import NDArray

from lmphos.columns.arrays import Flags, Indexes
from lmphos.errors import InputError
from lmphos.proteins.fasta import Record, is_nucleotides, nucleotide_error, to_protein
from lmphos.proteins.protein import Protein


@dataclass(frozen=True)
class RecordChecks:
    """The arrays have an element for each record."""

    kept: Flags  # all but empty records and exact repeats
    lengths: NDArray[np.int32]
    sequence_hashes: Indexes
    notes: Counter[str]  # whatever was dropped or changed


def check_every_record(records: Callable[[], Iterable[Record]], name: str) -> RecordChecks:
    names, sequences, sizes = array("q"), array("q"), array("i")
    n_with_stops = n_bases = n_dna_records = 0
    first_dna = ""
    for record in records():
        protein_name, sequence, _ = to_protein(record)
        names.append(hash(protein_name))
        sequences.append(hash(sequence))
        sizes.append(len(sequence))
        n_with_stops += "*" in record.text.rstrip("*")
        if is_nucleotides(sequence):
            n_bases, n_dna_records = n_bases + len(sequence), n_dna_records + 1
            first_dna = first_dna or record.place

    lengths, hashes = np.asarray(sizes), np.asarray(sequences)
    if not lengths.any():
        raise InputError(f"{name}, line 1: the file is empty: it holds no sequence")
    if n_bases > lengths.sum() / 2:
        raise nucleotide_error(first_dna)
    kept = lengths > 0
    earlier, later = equal_pairs(np.asarray(names), kept)
    if len(clashes := later[hashes[earlier] != hashes[later]]):
        record = next(islice(records(), clashes.min(), None))
        clashing = to_protein(record).name
        raise InputError(f"{record.place}: {clashing!r} already names a different sequence")
    notes = {
        "records with no sequence, left out": int((~kept).sum()),
        "records with an inner '*', read as X": n_with_stops,
        "exact repeats of a record, kept once": len(later),
        "records that look like DNA, read as protein": n_dna_records,
    }
    kept[later] = False
    return RecordChecks(kept, lengths, hashes, +Counter(notes))


def check_records(records: Sequence[Record], name: str) -> tuple[list[Protein], Counter[str]]:
    """The proteins of records that are in memory, and the notes of the checks."""
    checks = check_every_record(lambda: records, name)
    return list(map(to_protein, compress(records, checks.kept))), checks.notes


def equal_pairs(values: Indexes, among: Flags) -> tuple[Indexes, Indexes]:
    """Each chosen index whose value comes again among the chosen, and the next index with it."""
    ordered = np.sort(values)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    del ordered
    if not len(repeated):
        return repeated, repeated
    nearest = repeated.take(np.searchsorted(repeated, values), mode="clip")
    rows = np.flatnonzero((nearest == values) & among)
    rows = rows[np.argsort(values[rows], kind="stable")]
    is_pair = values[rows[1:]] == values[rows[:-1]]
    return rows[:-1][is_pair], rows[1:][is_pair]
