"""Folders, workbooks and archives."""

import shutil
import zipfile

import pandas as pd
import pytest

import lmphos
from lmphos.workflow.read import read_results
from tests.test_cases import CASES

TABLE = pd.DataFrame(
    {
        "peptidoform": ["AS[Phospho]K", "AT[Phospho]K", "AY[Phospho]K"],
        "spectrum": [12, 13, 14],
        "q_value": [0.001, 1e-7, 0.5],
        "is_decoy": [False, False, False],
    }
)
EVIDENCE = "Sequence\tModified sequence\tRaw file\tMS/MS scan number\nASK\t_AS(ph)K_\ta\t1\n"


def content(source):
    return lmphos.read(source).drop(columns=["source", "run"])


def zipped(path):
    with zipfile.ZipFile(archive := path.with_name("archive.zip"), "w") as file:
        file.write(path, f"folder/{path.name}")
        file.writestr("__MACOSX/._junk", "")
    return archive


@pytest.mark.parametrize("pack", [lambda path: path, zipped], ids=["plain", "zipped"])
@pytest.mark.parametrize("name", ["a.xlsx", "a.txt", "a.parquet"])
def test_however_it_is_packed(tmp_path, name, pack):
    TABLE.to_excel(tmp_path / "a.xlsx", startrow=2, startcol=1, index=False)
    TABLE.to_csv(tmp_path / "a.txt", sep="\t", encoding="utf-16", lineterminator="\r\n")
    TABLE.to_parquet(tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(content(pack(tmp_path / name)), content(TABLE))


def test_a_workbook_gives_its_sheets_of_results(tmp_path, caplog):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Legend": ["Table S1"]}).to_excel(book, sheet_name="Notes")
        TABLE.to_excel(book, sheet_name="PSMs")
        pd.DataFrame({"protein": ["P1"], "position": [2]}).to_excel(book, sheet_name="Sites")
    assert [file.format for file in read_results(path).files] == ["generic"]
    assert "reading 'PSMs', of its 3 sheets" in caplog.text


def test_faults_of_archives_and_workbooks(tmp_path):
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as file:
        file.writestr("a.tsv", "")
        file.writestr("b.tsv", "")
    (tmp_path / "cut.xlsx").write_bytes(b"PK\x03\x04")
    for name, message in (("two.zip", "holds 2 files"), ("cut.xlsx", "cannot read")):
        with pytest.raises(lmphos.InputError, match=message):
            read_results(tmp_path / name)


def sources(folder):
    return [file.source for file in read_results(folder).files]


def test_a_maxquant_folder(tmp_path, caplog):
    (folder := tmp_path / "combined" / "txt").mkdir(parents=True)
    (folder / "evidence.txt").write_text(EVIDENCE)
    (folder / "msms.txt").write_text(EVIDENCE + "ATK\t_AT(ph)K_\ta\t2\n")
    (folder / "parameters.txt").write_text("Parameter\tValue\nVersion\t2.4\n")
    (folder / "libraryMatch.txt").touch()
    shutil.copy(CASES / "perseus_export.txt", folder / "Phospho (STY)Sites.txt")
    assert sources(tmp_path) == ["evidence.txt"]
    assert "reading combined/txt/evidence.txt (maxquant), and no other file" in caplog.text


def test_a_fragpipe_folder_has_a_table_for_each_experiment(tmp_path):
    text = (CASES / "fragpipe_histidine.psm.tsv").read_text()
    for number, name in enumerate(("control", "drug")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "psm.tsv").write_text(text + "\n" * number)
    shutil.copy(CASES / "summed_masses.pep.xml", tmp_path / "drug" / "interact.pep.xml")
    shutil.copy(CASES / "combined_site_ST_203.0794.tsv", tmp_path)
    assert sources(tmp_path) == ["control/psm.tsv", "drug/psm.tsv"]


def test_a_diann_folder(tmp_path):
    for name in ("report.tsv", "report-first-pass.tsv", "report-lib.tsv"):
        (tmp_path / name).write_text(
            (CASES / "diann_caret_decoy.tsv").read_text() + "\n" * len(name)
        )
    shutil.copy(CASES / "diann.phosphosites_90.tsv", tmp_path)
    assert sources(tmp_path) == ["report.tsv"]
    pd.read_csv(tmp_path / "report.tsv", sep="\t").to_parquet(tmp_path / "report.parquet")
    assert sources(tmp_path) == ["report.parquet"]


def test_a_folder_with_no_results(tmp_path):
    (tmp_path / "log.txt").write_text("Finished\n")
    with pytest.raises(lmphos.InputError, match="folder with no search results"):
        read_results(tmp_path)
