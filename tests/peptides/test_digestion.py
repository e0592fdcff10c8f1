import random

import pytest
from pyteomics import parser

from lmphos.peptides.digestion import PROTEASES, digest, find_cuts, peptides_around, residues_of
from lmphos.proteins.sites import SiteLayout

RULES = {
    "trypsin": "[KR](?!P)",
    "Lys-C": "K",
    "Glu-C": "E",
    "Asp-N": r"\w(?=D)",
    "chymotrypsin": "[FLWY](?!P)",
    "Arg-C": "R",
}


def peptides_at_sites(layout, protease, *missed):
    return peptides_around(layout, slice(None), find_cuts(layout, protease), *missed)


def random_sequences(seed):
    draw = random.Random(seed)
    return ["".join(draw.choices("AKRPSTYDEL", k=draw.randint(1, 40))) for _ in range(30)]


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize("protease", PROTEASES, ids=lambda protease: protease.name)
def test_digest_agrees_with_pyteomics(protease, padding):
    sequences = random_sequences(padding)
    layout = SiteLayout.of(sequences, padding)
    text = layout.text.tobytes().decode()
    found = {
        (start, text[start:end]) for start, end in zip(*digest(layout, protease, 2), strict=True)
    }
    assert found == {
        (first + start, peptide)
        for first, sequence in zip(layout.starts, sequences, strict=True)
        for start, peptide in parser.xcleave(sequence, RULES[protease.name], 2, regex=True)
    }


@pytest.mark.parametrize("protease", PROTEASES, ids=lambda protease: protease.name)
@pytest.mark.parametrize(("before", "after"), [(0, 0), (1, 0), (0, 2), (1, 1)])
def test_a_sites_peptide_holds_it_and_is_in_the_digest(protease, before, after):
    layout = SiteLayout.of(random_sequences(before + after))
    starts, ends = peptides_at_sites(layout, protease, before, after)
    assert ((starts <= layout.offsets) & (layout.offsets < ends)).all()
    allowed = set(zip(*digest(layout, protease, before + after), strict=True))
    assert set(zip(starts, ends, strict=True)) <= allowed


def test_missed_cleavages_extend_the_side_asked_for():
    layout = SiteLayout.of(["AAKGSKPGRLLK"])
    found = [
        residues_of(layout.text, *peptides_at_sites(layout, PROTEASES[0], *missed))[0].tobytes()
        for missed in [(0, 0), (1, 0), (0, 1), (2, 2)]
    ]
    assert found == [b"GSKPGR", b"AAKGSKPGR", b"GSKPGRLLK", b"AAKGSKPGRLLK"]
