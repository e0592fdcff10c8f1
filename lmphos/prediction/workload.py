"""What is known of the proteins to predict before they are read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lmphos.columns.arrays import Flags
from lmphos.proteins.protein import Protein
from lmphos.proteins.record_checks import RecordChecks, equal_pairs


class Workload(NamedTuple):
    n_residues: int
    comes_again: Flags  # for each protein: a later one has its sequence

    @classmethod
    def of(cls, proteins: Sequence[Protein]) -> "Workload":
        lengths = np.array([len(protein.sequence) for protein in proteins], np.int32)
        hashes = np.array([hash(protein.sequence) for protein in proteins], np.int64)
        return cls._of(lengths, hashes, np.ones(len(proteins), bool))

    @classmethod
    def of_records(cls, checks: RecordChecks, chosen: Flags) -> "Workload":
        return cls._of(checks.lengths, checks.sequence_hashes, chosen)

    @classmethod
    def _of(cls, lengths: np.ndarray, hashes: np.ndarray, chosen: Flags) -> "Workload":
        comes_again = np.zeros(len(chosen), bool)
        comes_again[equal_pairs(hashes, chosen)[0]] = True
        return cls(int(lengths.sum(where=chosen)), comes_again[chosen])
