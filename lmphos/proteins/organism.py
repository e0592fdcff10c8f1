"""Which organism's model suits a FASTA."""

from collections.abc import Iterable

from lmphos.proteins.protein import Protein


def choose_organism(proteins: Iterable[Protein]) -> tuple[str, str]:
    """The organism for these proteins, of which only the first are read, and why."""
    return "human", "the default"
