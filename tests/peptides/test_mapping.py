import random
import re

import pyarrow as pa
import pytest

from lmphos.errors import InputError
from lmphos.peptides import mapping as module
from lmphos.peptides.mapping import map_peptides
from lmphos.proteins.proteome import load_proteome

FASTA = {
    "sp|P1|ONE_HUMAN": "MASPIKGGTEEKASPIK",
    "sp|P1-2|ONE_HUMAN2": "MWWGGTEEK",
    "sp|P2|TWO_HUMAN": "MGGTEEKASPLKYYR",
    "NP_000537.3": "MMGGTEEK",
    "sp|P04618|REV_HV1H2": "MNNSNNK",
    "decoy_sp|P2|TWO_HUMAN": "MRYYKLPSAKEETGG",
    "mine_sp|P04618|REV_HV1H2": "MKNNNSN",
    "contam_sp|P9|CASEIN": "MFFSFFK",
}


def mapped(rows, fasta=FASTA):
    peptides, proteins, decoys = zip(*rows, strict=True)
    table = {"peptide": peptides, "proteins": pa.array(proteins, pa.list_(pa.string()))}
    return map_peptides(pa.table({**table, "is_decoy": decoys}), load_proteome(fasta))


def places(peptide, *proteins, decoy=False):
    found = mapped([(peptide, proteins, decoy)])
    return [(list(FASTA)[p], s + 1) for p, s in found.locations["protein_id", "start"].rows()]


@pytest.mark.parametrize(
    "name", ["sp|P2|TWO_HUMAN", "P2", "p2", "TWO_HUMAN", "sp|P2", "P2-3", ">sp|P2|X a protein"]
)
def test_spellings_of_an_accession(name):
    assert places("GGTEEK", name) == [("sp|P2|TWO_HUMAN", 2)]


def test_the_closest_isoform_or_version_is_taken():
    assert places("GGTEEK", "P1") == [("sp|P1|ONE_HUMAN", 7)]
    assert places("GGTEEK", "P1-2") == [("sp|P1-2|ONE_HUMAN2", 4)]
    assert places("GGTEEK", "NP_000537") == [("NP_000537.3", 3)]
    assert places("GGTEEK", "P2;P1-2") == [("sp|P1-2|ONE_HUMAN2", 4), ("sp|P2|TWO_HUMAN", 2)]


def test_leucine_for_isoleucine_a_clipped_methionine_and_a_repeat():
    assert places("ASPLK", "P1") == [("sp|P1|ONE_HUMAN", 2), ("sp|P1|ONE_HUMAN", 13)]


def test_an_unknown_name_goes_to_every_target_and_is_marked():
    found = mapped([("YYK", ["IPI1"], False), ("YYR", ["P1"], False), ("YYR", ["P2"], False)])
    assert found.peptides["n_locations"].to_list() == [0, 1, 1]
    assert found.peptides["renamed"].to_list() == [False, True, False]


def test_decoys_and_targets_never_cross():
    assert places("LPSAK", "decoy_sp|P2|TWO_HUMAN") == []
    assert places("LPSAK", "REV__P2", decoy=True) == [("decoy_sp|P2|TWO_HUMAN", 6)]
    assert places("GGTEEK", decoy=True) == []
    assert places("KNNNSN") == []  # a twin with a prefix of the user's own
    assert places("NNSNNK") == [("sp|P04618|REV_HV1H2", 2)]


def test_a_peptide_of_a_contaminant_has_no_place():
    found = mapped([("FFSFFK", ["P9"], False)])
    assert found.peptides["n_locations", "contaminant"].rows() == [(0, True)]


def test_places_equal_a_plain_search(monkeypatch):
    monkeypatch.setattr(module, "_MATCHES_AT_ONCE", 200)
    monkeypatch.setattr(module, "_PEPTIDES_AT_ONCE", 40)
    draw = random.Random(1)
    fasta = {f"p{n}": "".join(draw.choices("SILK", k=draw.randint(1, 40))) for n in range(30)}
    rows = [
        ("".join(draw.choices("SILK", k=draw.randint(2, 7))), draw.sample(list(fasta), 2), False)
        for _ in range(200)
    ]
    found = mapped(rows, fasta)
    for (peptide, names, _), peptide_id in zip(rows, found.peptide_id, strict=True):
        pattern = f"(?={re.sub('[IL]', '[IL]', peptide)})"
        anywhere = [(n, m.start()) for n, s in fasta.items() for m in re.finditer(pattern, s)]
        own = found.locations.filter(peptide_id=peptide_id)
        ours = [(f"p{p}", s) for p, s in own["protein_id", "start"].rows()]
        assert ours == ([place for place in anywhere if place[0] in names] or anywhere)
        assert found.peptides["shared"][peptide_id] == (len(anywhere) > 1)


def test_too_many_places_are_refused(monkeypatch):
    monkeypatch.setattr(module, "MAX_LOCATIONS", 100)
    with pytest.raises(InputError, match="more than 100 places"):
        mapped([("SS", [], False)], {"a": "S" * 200})
