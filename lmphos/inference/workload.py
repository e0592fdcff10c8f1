from collections import Counter
from collections.abc import Iterable

from lmphos.proteins.protein import Protein
from lmphos.proteins.sites import count_sites


class Workload:
    """What is left to predict: how many residues, and which sequences will come again."""

    def __init__(self, proteins: Iterable[Protein]) -> None:
        self.n_proteins = self.n_residues = self.n_sites = self._n_done = 0
        counts: Counter[int] = Counter()
        for protein in proteins:
            self.n_proteins += 1
            self.n_residues += len(protein.sequence)
            self.n_sites += count_sites(protein.sequence)
            counts[hash(protein.sequence)] += 1
        self._repeats = {key: count for key, count in counts.items() if count > 1}

    def advance(self, sequence: str) -> int:
        self._n_done += len(sequence) * self._repeats.get(hash(sequence), 1)
        return self._n_done

    def finish(self, sequences: Iterable[str]) -> None:
        for key in map(hash, sequences):
            if key in self._repeats:
                self._repeats[key] -= 1

    def awaits(self, sequence: str) -> bool:
        return self._repeats.get(hash(sequence), 0) > 0
