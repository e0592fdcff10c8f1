import numpy as np
import pandas as pd
import pytest

from lmphos import InputError
from lmphos.training.label_files import read_labels

SEQUENCE = "MSATKYSES"  # sites at 2, 4, 6, 7 and 9
FASTA = {"sp|P1|A_HUMAN": SEQUENCE, "other": "MKT"}
NAN = np.nan


def targets_of(source, fasta=None):
    (protein,) = read_labels(source, fasta).proteins
    return protein.targets


def test_unlabelled_and_ignored_residues_are_neither_class():
    row = {"protein": "a", "sequence": SEQUENCE, "labelled": "ST", "sites": [2], "ignore": [7]}
    np.testing.assert_array_equal(targets_of(pd.DataFrame([row])), [1, 0, NAN, NAN, 0])


@pytest.mark.parametrize(
    "text",
    [
        f"protein\tsequence\tsites\na\t{SEQUENCE}\t2;6\nb\tMKT\t\n",
        f'My sites\n\nSites,Protein,Sequence\n"[2, 6]",a,{SEQUENCE.lower()}\n\n',
        f"protein;sequence;sites\na;{SEQUENCE};2,6\n",
        f"protein,sequence,sites\na,{SEQUENCE},S2\na,{SEQUENCE},Y6\n",
        "protein,position\nP1,2\nsp|P1|A_HUMAN,6\nmissing,3\n",
        "protein,position,residue\np1,2.0E+00,Ser\nA_HUMAN,pY6,\n",
        "protein, position, ms_status, rescued\nP1, 2, Localized, no\nP1, 6, localized ,\n",
        "Protein\tResidue\tPosition\nP1\tS\t2\nP1\ty\t6\n",
        "Entry\tModified residue\tSequence\n"
        'P1\tMOD_RES 2; /note="Phosphoserine; by CK2"; /evidence="ECO:0000269"; '
        'MOD_RES 5; /note="N6-acetyllysine"; MOD_RES 6; /note="(Microbial infection) '
        'Phosphotyrosine"; MOD_RES 7; /note="O-(pantetheine 4\'-phosphoryl)serine"; '
        f'MOD_RES P1-2:4; /note="Phosphothreonine"\t{SEQUENCE}\n',
    ],
)
def test_each_kind_of_text_table(tmp_path, text):
    (path := tmp_path / "labels.txt").write_text(text)
    np.testing.assert_array_equal(targets_of(path, FASTA), [1, 0, 1, 0, 0])


def test_merged_sites_are_positive_only_when_localized_without_rescue():
    sites = pd.DataFrame(
        {
            "protein": "sp|P1|A_HUMAN",
            "position": [2, 4, 6, 7, 9],
            "ms_status": ["localized", "localized", "ambiguous", "unscored", "covered"],
            "rescued": [False, True, False, False, None],
        }
    )
    np.testing.assert_array_equal(targets_of(sites, FASTA), [1, NAN, NAN, NAN, 0])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"sequence": SEQUENCE, "sites": [[1]]}, "position 1 of P1 is M"),
        ({"sequence": SEQUENCE, "sites": [[0]]}, "not a position from 1"),
        ({"sequence": SEQUENCE, "sites": [[10]]}, "outside the sequence"),
        ({"sequence": SEQUENCE, "sites": "2-4"}, "row 1: 'sites' is '2-4', not a position"),
        ({"sequence": SEQUENCE, "sites": "T2"}, "has no T at position 2"),
        ({"sequence": SEQUENCE, "sites": ""}, "holds no phosphosite"),
        ({"sequence": SEQUENCE, "sites": "2", "split": "dev"}, "must be one of"),
        ({"sequence": SEQUENCE, "sites": "2", "labelled": "Tyr"}, "not letters among S, T and Y"),
        ({"sequence": SEQUENCE, "sites": "2", "remote": "maybe"}, "not true or false"),
        ({"sequence": "", "sites": "2"}, "no row has a sequence"),
        ({"position": 2, "ms_probability": 0.1, "posterior": 0.1}, "predictions or evidence"),
        ({"position": 2}, "add --fasta"),
        ({"sequence": SEQUENCE}, "need the columns"),
    ],
)
def test_bad_labels(columns, message):
    with pytest.raises(InputError, match=message):
        read_labels(pd.DataFrame({"protein": ["P1"], **columns}))


def test_an_unknown_status_is_refused():
    sites = pd.DataFrame({"protein": "P1", "position": [2, 4], "ms_status": ["localized", "sure"]})
    with pytest.raises(InputError, match="row 2: 'ms_status' is 'sure'"):
        read_labels(sites, FASTA)


def test_a_listed_site_that_is_not_localized_is_neither_class():
    sites = pd.DataFrame({"protein": "P1", "position": [2, 4, 6], "probability": [0.75, 0.25, NAN]})
    np.testing.assert_array_equal(targets_of(sites, FASTA), [1, NAN, 1, 0, 0])


def test_a_list_keeps_its_own_split_and_its_grouped_digits(tmp_path):
    (path := tmp_path / "a.csv").write_text('protein,position,split\na,"1,054", Test\nb,1,train\n')
    first, second = read_labels(path, {"a": "S" * 1054, "b": "SK"}).proteins
    assert (np.flatnonzero(first.targets).tolist(), first.split) == ([1053], "test")
    assert second.split == "train"


def test_cells_are_trimmed_and_a_protein_may_be_called_na(tmp_path):
    text = f"protein, sequence, sites, cluster, remote\nNA, {SEQUENCE}, 2, NA, True\n"
    (path := tmp_path / "a.csv").write_text(text)
    (protein,) = read_labels(path).proteins
    assert (protein.protein.name, protein.cluster, protein.remote) == ("NA", None, True)


def test_our_split_keeps_relatives_together_whatever_the_order(motif_labels):
    table = motif_labels(50)
    relatives = table.assign(protein=table.protein + "b", sequence=table.sequence + "MKL")
    both = pd.concat([table, relatives])
    split, backwards = (
        {p.protein.name: p.split for p in read_labels(rows).proteins} for rows in (both, both[::-1])
    )
    assert split == backwards
    assert all(split[name] == split[name + "b"] for name in table.protein)
    assert pd.Series(split).value_counts().to_dict() == {"train": 80, "validation": 10, "test": 10}
