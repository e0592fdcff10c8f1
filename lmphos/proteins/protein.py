"""One protein, and what its header says."""

import re
from typing import NamedTuple

_UNIPROT_NAME = re.compile(r"(?:sp|tr)\|([^|]+)(?:\||$)")
_UNIPROT_GENE = re.compile(r"(?:^|\s)GN=(.{1,200}?)(?=\s+[A-Z]{2}=|$)")
ISOFORM = re.compile(r"-(?!1$)\d+$")


class Protein(NamedTuple):
    name: str  # the first word of the header, as written
    sequence: str  # A to Z
    description: str = ""  # the rest of the header

    @property
    def accession(self) -> str:
        """A decoy such as `rev_sp|P04637|...` keeps its whole name: it must not pass for P04637."""
        found = _UNIPROT_NAME.match(self.name)
        return found[1] if found else self.name

    @property
    def is_reviewed(self) -> bool:
        """A Swiss-Prot entry, by its header."""
        return self.name.startswith("sp|")

    @property
    def is_isoform(self) -> bool:
        """Another than the canonical one, such as P04637-2."""
        return bool(ISOFORM.search(self.accession))

    @property
    def gene(self) -> str | None:
        found = _UNIPROT_NAME.match(self.name) and _UNIPROT_GENE.search(self.description)
        return found[1] if found else None
