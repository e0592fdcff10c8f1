"""Inputs that several benchmarks take."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from benchmarks.measure import HUMAN_FASTA
from lmphos.proteins.protein import Protein
from lmphos.proteins.proteome import load_proteome


@cache
def human_proteins() -> list[Protein]:
    """The 20,416 of Swiss-Prot, without their decoys."""
    return [p for p in load_proteome(HUMAN_FASTA).proteins if not p.name.startswith("decoy_")]


def write_fasta(path: Path, proteins: Iterable[Protein]) -> Path:
    with path.open("w") as file:
        file.writelines(f">{protein.name}\n{protein.sequence}\n" for protein in proteins)
    return path


def n_residues(proteins: Iterable[Protein]) -> int:
    return sum(len(protein.sequence) for protein in proteins)
