"""Sites as papers print them, and several FASTA files."""

import pandas as pd
import pytest

import lmphos
from benchmarks.simulated_study import made_up_predictions

PROTEINS = {
    "sp|P00001|ONE_HUMAN GN=ONE": "MGAKLDSATGEVKQQNSPLTYDR",
    "sp|P00002|TWO_HUMAN GN=TWO": "MSDTEAPKVVGSLTNEDR",
    "sp|P00002-2|TWO_HUMAN GN=TWO": "MSWWCAPKVVGTLHHEDR",
}
PREDICTIONS = made_up_predictions({name.split()[0]: text for name, text in PROTEINS.items()})


@pytest.fixture
def merged(tmp_path):
    def run(text):
        (path := tmp_path / "sites.txt").write_text(text)
        sites = lmphos.merge(path, PROTEINS, predictions=PREDICTIONS)
        listed = sites[sites.ms_status.notna()]
        outcomes = sites.attrs["lmphos"]["summary"]["outcomes"]
        names = listed.protein.str.split("|").str[1]
        return list(zip(names, listed.position, strict=True)), outcomes

    return run


@pytest.mark.parametrize(
    "text",
    [
        "ONE_S7\nONE_Y21\n",
        "one_s7\r\n\r\none_y21\r\n",
        "site\nP00001_S7\nP00001_Y21\n",
        "Table S2. Sites\n\nid,log2FC\nONE_S7,1.5\nONE(Y21),-2\n",
        '"","logFC"\n"ONE-pSer7",1\n"ONE;Y21;",2\n',
        "ONE_S7_Y21\n",
        "Gene\tPosition\nONE\t7\nONE\t21\n",
        "Gene name;Site\nONE;S7\nONE;pY21\n",
        "ONE\tS7\nONE\tY21\n",
    ],
)
def test_as_papers_print_them(merged, text):
    assert merged(text)[0] == [("P00001", 7), ("P00001", 21)]


def test_the_residue_settles_a_gene_with_several_proteins(merged):
    assert merged("TWO_S12\nTWO_T12\n")[0] == [("P00002", 12), ("P00002-2", 12)]


def test_so_does_the_window(merged):
    assert merged("gene,site,window\nTWO,S2,______MSWWCAPKV\n")[0] == [("P00002-2", 2)]


def test_otherwise_the_site_is_counted_as_ambiguous(merged, caplog):
    sites, outcomes = merged("TWO_S2\nONE_S7\n")
    assert (sites, outcomes["ambiguous_gene"], outcomes["accepted"]) == ([("P00001", 7)], 1, 1)
    assert "left out as ambiguous" in caplog.text


def test_a_wrong_residue_is_no_site(merged):
    sites, outcomes = merged("ONE_T7\nONE_S17\nONE_Y21\n")
    assert (len(sites), outcomes["unmapped"]) == (2, 1)


def test_every_fasta_file_counts(cli, tmp_path):
    paths = [tmp_path / f"{number}.fasta" for number in range(3)]
    for path, (name, sequence) in zip(paths, PROTEINS.items(), strict=True):
        path.write_text(f">{name}\n{sequence}")
    (tmp_path / "sites.txt").write_text("ONE_S7\nTWO_S12\n")
    predictions, sites = tmp_path / "p.parquet", tmp_path / "s.parquet"
    assert cli("predict", *paths, "-o", predictions).status == 0
    assert pd.read_parquet(predictions).protein.nunique() == 3
    fastas = [word for path in paths for word in ("--fasta", path)]
    assert cli("merge", tmp_path / "sites.txt", *fastas, "-o", sites).status == 0
    assert pd.read_parquet(sites).dropna(subset="ms_status").gene.tolist() == ["ONE", "TWO"]
    assert cli("report", sites, *fastas, "-o", tmp_path / "r.html").status == 0
