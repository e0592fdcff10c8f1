"""Made-up PSMs in any number, from tryptic peptides of human proteins.

As in real files, a peptide comes about five times, with other probabilities and scores each time.
"""

import random
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from benchmarks.measure import HUMAN_FASTA
from lmphos.proteins.proteome import load_proteome

N_RUNS = 20


class Psm(NamedTuple):
    number: int
    peptide: str
    proteins: list[str]
    sites: list[int]
    probabilities: dict[int, float]
    score: float
    charge: int
    q_value: float
    start: int  # residues before the peptide in its first protein

    @property
    def run(self) -> str:
        return f"20240105_QE3_phospho_{self.number % N_RUNS:02}"

    @property
    def scan(self) -> int:
        return self.number // N_RUNS + 1

    @property
    def is_decoy(self) -> bool:
        return self.proteins[0].startswith("decoy_")

    def tagged(self, tags: dict[int, str]) -> str:
        text = self.peptide
        for position in sorted(tags, reverse=True):
            text = text[:position] + tags[position] + text[position:]
        return text

    def modified(self, tag: str) -> str:
        return self.tagged(dict.fromkeys(self.sites, tag))

    def localized(self, form: str, scale: int = 1) -> str:
        tags = {at: form.format(scale * p) for at, p in self.probabilities.items()}
        return self.tagged(tags) if tags else ""


@cache
def _peptides() -> list[tuple[str, str, list[int], int]]:
    rng, found = random.Random(1), []
    for name, sequence, _ in load_proteome(HUMAN_FASTA).proteins:
        if not name.startswith("decoy_") or rng.random() < 0.1:
            for peptide in re.finditer(r"[^KR]{7,29}[KR]", sequence):
                places = [site.end() for site in re.finditer("[STY]", peptide[0])]
                found.append((peptide[0], name, places, peptide.start()))
    rng.shuffle(found)
    return found


def made_up_psms(size: int) -> Iterator[Psm]:
    rng, peptides = random.Random(2), _peptides()[: size // 5]
    seen: Counter[int] = Counter()
    for number in range(size):
        peptide, protein, places, start = rng.choice(peptides)
        proteins = [protein] + [rng.choice(peptides)[1] for _ in range(rng.random() < 0.15)]
        n_phosphates = min(rng.choice((0, 1, 1, 1, 1, 2)), len(places))
        near = rng.sample(places, min(3 * n_phosphates, len(places)))
        probabilities = {}
        for group in (near[first::n_phosphates] for first in range(n_phosphates)):
            weights = sorted((rng.random() ** 4 + 1e-9 for _ in group), reverse=True)
            probabilities |= {at: w / sum(weights) for at, w in zip(group, weights, strict=True)}
        score = rng.gauss(1 if protein.startswith("decoy_") else 4, 1)
        q_value = min(1.0, 10 ** (0.5 - score))
        sites = near[:n_phosphates]
        # A DIA report has each precursor once in a run.
        seen[key := hash((number % N_RUNS, peptide, *sorted(sites)))] += 1
        charge = seen[key] + 1
        yield Psm(number, peptide, proteins, sites, probabilities, score, charge, q_value, start)
