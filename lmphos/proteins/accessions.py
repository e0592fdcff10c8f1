"""The spellings of a protein's name, and the records of a FASTA that they stand for."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lmphos.columns.arrays import Flags
from lmphos.proteins.marks import DECOY_NAME
from lmphos.proteins.protein import ISOFORM
from lmphos.proteins.proteome import Proteome

_MARK = re.compile(DECOY_NAME)
_ISOFORM_OR_VERSION = re.compile(r"[.\-]\d+$")
# As UniProt, Ensembl and NCBI write it
_GENE = re.compile(r"(?:(?:^|\s)(?:GN=|gene_symbol:)|\[gene=)([^\s\]]+)")
_DATABASES = {"", "sp", "tr", "gi", "ref", "gb", "emb", "dbj", "pdb", "lcl", "gnl", "generic"}


class NameIndex:
    """Finds, among some records of a FASTA, those that a search result's name stands for."""

    def __init__(self, proteome: Proteome, among: Flags) -> None:
        self._proteome = proteome
        self._among = among

    def find(self, written: str) -> Sequence[int]:
        """The closest spelling wins: P04637-2 means P04637 only where the FASTA lacks it."""
        number = self._proteome.index.get(written)
        if number is not None:
            return [number] if self._among[number] else []
        if ";" in written:
            return [number for name in written.split(";") for number in self.find(name.strip())]
        exact, loose = self._spellings
        spellings = spellings_of(written)
        for spelling in spellings:
            if spelling in exact:
                return exact[spelling]
        for stem in (_ISOFORM_OR_VERSION.sub("", spelling) for spelling in spellings):
            if found := exact.get(stem) or loose.get(stem):
                return found
        return []

    def find_one(self, written: str) -> int:
        """The one record in which this name's positions hold, or -1. No other isoform will do."""
        found = self.find(written)
        if len(found) != 1:
            return -1
        own = spellings_of(self._proteome.proteins[found[0]].name)
        spellings = spellings_of(written)
        names_a_variant = any(
            (suffix := _ISOFORM_OR_VERSION.search(spelling)) and suffix[0] != "-1"
            for spelling in spellings
        )
        is_an_isoform = any(map(ISOFORM.search, own))
        if set(own).isdisjoint(spellings) and (names_a_variant or is_an_isoform):
            return -1
        return found[0]

    def find_gene(self, written: str) -> Sequence[int]:
        """Letter case decides only between two spellings, as of a human and a mouse gene."""
        spellings = self._genes.get(written.lower(), {})
        return spellings.get(written) or [n for numbers in spellings.values() for n in numbers]

    @property
    def has_genes(self) -> bool:
        return bool(self._genes)

    @cached_property
    def _genes(self) -> dict[str, dict[str, list[int]]]:
        genes: dict[str, dict[str, list[int]]] = defaultdict(dict)
        for number in np.flatnonzero(self._among).tolist():
            if found := _GENE.search(self._proteome.proteins[number].description):
                genes[found[1].lower()].setdefault(found[1], []).append(number)
        return dict(genes)

    @cached_property
    def _spellings(self) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        exact, loose = defaultdict(list), defaultdict(list)
        for number in np.flatnonzero(self._among).tolist():
            for spelling in spellings_of(self._proteome.proteins[number].name):
                exact[spelling].append(number)
                if suffix := _ISOFORM_OR_VERSION.search(spelling):
                    loose[spelling[: suffix.start()]].append(number)
        return dict(exact), dict(loose)


def spellings_of(name: str) -> list[str]:
    """The whole name, then its parts: the accession before the entry name."""
    word = _MARK.sub("", "".join(name.lstrip(">").split()[:1])).lower()
    return list(dict.fromkeys(part for part in [word, *word.split("|")] if part not in _DATABASES))
