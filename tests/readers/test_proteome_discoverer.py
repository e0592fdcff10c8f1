import pytest

from lmphos.errors import InputError

EXPORT = """
"Annotated Sequence" | "Modifications" | "# Proteins" | "Protein Accessions" | "Spectrum File" | "First Scan" | "Rank" | "Percolator q-Value" | "ptmRS: Best Site Probabilities" | "ptmRS: Phospho Site Probabilities"
"[K].mAsTcK.[R]" | "M1(Oxidation); S3(Phospho); C5(Carbamidomethyl)" | "2" | "P1; P2" | "a.raw" | "1" | "1" | "0.001" | "T4(Phospho): 99.36" | "S(3): 0.6; T(4): 99.4"
"[-].sAtK.[R]" | "N-Term(Prot)(Acetyl); T3(Phospho)" | "1" | "P3" | "a.raw" | "2" | "1" | "0.001" | "S1(Phospho): 50; T3(Phospho): 50" | "S(1): 50.0; T(3): 50.0"
"[K].sATK.[R]" | "S1(Phospho)" | "1" | "P3" | "a.raw" | "3" | "1" | "0.001" | "Too many isoforms" | "Too many isoforms"
"[K].sAYK.[R]" | "S1(Phospho)" | "1" | "P3" | "a.raw" | "3" | "2" | "0.001" | "" | ""
"""  # noqa: E501


def test_ptmrs_places_the_phosphate(read):
    found = read(EXPORT)
    assert found.probabilities == [{3: 0.006, 4: 0.994}, {1: 0.5, 3: 0.5}, {}, {}]
    assert found.assigned == [[4], [3], [1], [1]]
    assert found["peptidoform"][:2] == [
        "M[Oxidation]AST[Phospho]C[Carbamidomethyl]K",
        "[Acetyl]-SAT[Phospho]K",
    ]
    assert (found["proteins"][0], found["run"][0]) == (["P1", "P2"], "a")
    assert found.outcomes == {"accepted": 3, "lower_rank": 1}


def test_best_sites_alone(read):
    found = read(EXPORT.replace("ptmRS: Phospho Site", "ptmRS: Oxidation Site"))
    assert (found.probabilities[0], found.assigned[0]) == ({4: 0.9936}, [4])


def test_a_modification_must_fit_its_residue(read):
    with pytest.raises(InputError, match=r"row 1: the modification S2\(Phospho\) does not fit"):
        read(EXPORT.replace("S3(Phospho)", "S2(Phospho)"))


def test_peptide_groups_and_isoforms(read):
    found = read("""
    Confidence | Annotated Sequence | Modifications | Master Protein Accessions | # PSMs
    High | [K].AMSTYK.[L] | 1xOxidation [M2]; 1xPhospho [S3(99.4)] | P1 | 3
    High | [K].ASSTYK.[L] | 2xPhospho [Y5(100); S/T] | P1 | 1
    High | [K].ASTK.[L] | 1xTMT6plex [N-Term]; 1xPhospho [T3] | P1 | 1
    Low | [K].AYK.[L] | 1xPhospho [Y2(100)] | P1 | 1
    """)
    assert (found["n_phosphates"], found.assigned) == ([1, 2, 1, 1], [[3], [5], [3], [2]])
    assert found.probabilities[:3] == [{3: pytest.approx(0.994)}, {5: 1}, {}]
    assert found.outcomes == {"accepted": 3, "rejected_by_engine": 1}
