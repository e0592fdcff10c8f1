"""Which organism's model suits a FASTA: a vote among the headers of its first records."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from lmphos.errors import InputError
from lmphos.proteins.marks import CONTAMINANT_NAME, DECOY_NAME
from lmphos.proteins.organism_table import GROUP_OF_CODE, Group, group_of_name, group_of_taxon
from lmphos.proteins.protein import Protein

# Ten times the longest common lists of contaminants, which often come first and unmarked.
VOTERS = 5000
# Fewer hints than this share of the records are contaminants in a file that names no organism.
LEAST_SHARE = 0.25

_MODEL_OF = {Group.ANIMAL: "human", Group.PLANT: "plant", Group.FUNGUS: "yeast"}
_GROUP_NAMES = {
    Group.ANIMAL: "animals",
    Group.PLANT: "plants",
    Group.FUNGUS: "fungi",
    Group.BACTERIUM: "bacteria",
    Group.ARCHAEON: "archaea",
    Group.PROTIST: "protists",
    Group.VIRUS: "viruses with no known animal, plant or fungal host",
    Group.UNLISTED: "species that lmphos does not know",
}

_DECOY, _CONTAMINANT = re.compile(DECOY_NAME), re.compile(CONTAMINANT_NAME)
_TAXON_ID = re.compile(r"\b(?:OX|(?:Ncbi)?Tax_?ID)=(\d{1,9})\b", re.IGNORECASE)
_SPECIES_FIELD = re.compile(
    r"\b(?:OS|Tax|TaxName|organism)=(.{1,200}?)(?=\s[\\\[]?\w+=|\]?$|[|\x01])", re.IGNORECASE
)
# NCBI's `[Zea mays]`, but not the `[Cu-Zn]` of an enzyme's name.
_SPECIES_IN_BRACKETS = re.compile(
    r"\[((?:\[?[A-Z][a-z]+\]?|uncultured) [A-Za-z][^\[\]=]{0,200})\](?:$|\x01)"
)
_NO_SPECIES = re.compile(r"synthetic|artificial|unidentified|unknown", re.IGNORECASE)
_SPECIES_CODE = re.compile(r"_([A-Z0-9]{3,5})(?:$|[|/-])")
_LOCUS_NAMES = {
    Group.PLANT: r"AT[1-5CM]G\d{5}|LOC_Os\d\dg\d|Os\d\d[gt]\d{7}|Zm\d{5}[a-z]+\d|GRMZM\dG\d"
    r"|Solyc\d\dg\d|Glyma\.?\d\dG\d|Medtr\dg\d|Potri\.\d{3}G\d|Sobic\.\d{3}G\d|Bradi\dg\d"
    r"|TraesCS\d[ABD]\d|HORVU[.\d]|Niben\d{3}|Pp3c\d+_\d|Mp\dg\d{5}|Cre\d\d\.g\d",
    Group.FUNGUS: r"Y[A-P][LR]\d{3}[WC](?![A-Z])|SP[ABC][CP][0-9A-Z]+\.\d\d|orf19\.\d|NCU\d{5}",
    Group.ANIMAL: r"ENS(?:[A-Z]{3})?P\d{11}|FBpp\d{7}|IPI\d{8}",
    Group.BACTERIUM: r"WP_\d{9}",
}
_LOCUS = re.compile(
    r"(?<![A-Z0-9])(?:" + "|".join(f"(?P<{g.name}>{p})" for g, p in _LOCUS_NAMES.items()) + ")",
    re.IGNORECASE,
)


class Hint(NamedTuple):
    group: Group
    text: str  # what the header said


def choose_organism(proteins: Iterable[Protein]) -> tuple[str, str]:
    """The organism for these proteins, of which only the first are read, and why."""
    voters = (p for p in proteins if not (_DECOY.search(p.name) or _CONTAMINANT.search(p.name)))
    votes = [_hint(protein) for protein in islice(voters, VOTERS)]
    hints = [hint for hint in votes if hint]
    if not hints:
        return "human", "the default: no header names an organism"
    if len(hints) < LEAST_SHARE * len(votes):
        share = f"{len(hints):,} of {len(votes):,}"
        return "human", f"the default: only {share} records read name an organism"

    counts = Counter(hint.group for hint in hints)
    group = max(sorted(counts), key=counts.__getitem__)  # a tie goes to the first group
    example = Counter(hint.text for hint in hints if hint.group == group).most_common(1)[0][0]
    reason = (
        f"{counts[group]:,} of {len(votes):,} records read are from {_GROUP_NAMES[group]}, "
        f"such as {example!r}"
    )
    if group not in _MODEL_OF:
        raise InputError(
            f"{reason}, and no model was trained for those: "
            "pass --organism human, plant or yeast to use one of these anyway"
        )
    return _MODEL_OF[group], reason


def _hint(protein: Protein) -> Hint | None:
    """The surest thing that a header says: a taxon id, a species, a species code or a locus."""
    header = f"{protein.name} {protein.description}".rstrip()
    named = _SPECIES_FIELD.search(header) or _SPECIES_IN_BRACKETS.search(header)
    species = named[1] if named and not _NO_SPECIES.match(named[1]) else None
    taxon = _TAXON_ID.search(header)
    if taxon and (group := group_of_taxon(int(taxon[1]))) != Group.UNLISTED:
        return Hint(group, species or taxon[0])
    if species and (group := group_of_name(species)) != Group.UNLISTED:
        return Hint(group, species)
    if (code := _SPECIES_CODE.search(protein.name)) and code[1] in GROUP_OF_CODE:
        return Hint(GROUP_OF_CODE[code[1]], protein.name)
    if locus := _LOCUS.search(protein.name):
        return Hint(Group[str(locus.lastgroup)], protein.name)
    if "SGDID:" in protein.description:
        return Hint(Group.FUNGUS, protein.name)
    if taxon and not named:
        return Hint(Group.UNLISTED, taxon[0])
    return Hint(Group.UNLISTED, species) if species else None
