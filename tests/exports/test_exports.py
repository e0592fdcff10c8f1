import pandas as pd
import pytest
from pyteomics import mztab

import lmphos
from tests.made_up_search import search, world, write_pin

ADDED = ["lmphos_phospho", "lmphos_prior", "lmphos_elution_error"]


def rescore(results, **options):
    return lmphos.rescore(
        results, fasta=world().targets, predictions=world().predictions, **options
    )


def lines_of(path):
    return [line.split("\t") for line in path.read_text().splitlines()]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    pin = write_pin(search(), folder / "in.pin")
    pin.write_text(pin.read_text().replace("\tP1\n", "\tP1\tP1_copy\n"))
    return folder, rescore(pin, pin=folder / "out.pin", mztab=folder / "out.mzTab")


def test_a_pin_keeps_every_cell_and_gains_the_features(exported):
    folder, psms = exported
    before, after = lines_of(folder / "in.pin"), lines_of(folder / "out.pin")
    assert [cells[:5] + cells[8:] for cells in after] == before
    assert after[0][5:8] == ADDED
    assert [float(cells[6]) for cells in after[1:]] == pytest.approx(psms.prior.tolist(), abs=1e-6)


def test_an_untidy_pin_gives_the_same_rows(exported, tmp_path):
    header, *rows = (exported[0] / "in.pin").read_text().splitlines()
    lines = [header, "DefaultDirection\t-\t-\t1\t0", *rows[:9], "", "\t" * 6, *rows[9:], ""]
    (tmp_path / "in.pin").write_text("\r\n".join(lines))
    rescore(tmp_path / "in.pin", pin=tmp_path / "out.pin")
    assert lines_of(tmp_path / "out.pin") == lines_of(exported[0] / "out.pin")


def test_a_pin_written_again_has_each_feature_once(exported, tmp_path):
    psms = rescore(exported[0] / "out.pin", pin=tmp_path / "again.pin")
    assert lines_of(tmp_path / "again.pin") == lines_of(exported[0] / "out.pin")
    assert psms.q_value.equals(exported[1].q_value)


def test_a_pin_from_another_format_reads_back(exported, tmp_path):
    psms = exported[1]
    rescore(psms, pin=tmp_path / "a.pin")
    back = lmphos.read(tmp_path / "a.pin")
    for column in ("peptidoform", "is_decoy", "spectrum"):
        assert back[column].equals(psms[column])
    assert back.proteins.map(list).equals(psms.proteins.map(list))
    assert {"xcorr", "ppm", *ADDED} <= dict(back.features[0]).keys()


def test_the_mztab_reads_back_with_the_same_acceptance(exported):
    folder, psms = exported
    back = lmphos.read(folder / "out.mzTab")
    assert back.peptidoform.equals(psms.rescored_peptidoform)
    for column in ("accepted", "is_decoy", "q_value"):
        assert back[column].tolist() == pytest.approx(psms[column].tolist())
    assert back.proteins.map(list).equals(psms.proteins.map(list))


def test_pyteomics_reads_the_mztab(exported):
    folder, psms = exported
    with (folder / "out.mzTab").open() as file:
        document = mztab.MzTab(file)
    assert (document.version, document.mode, document.type) == (
        "1.0.0",
        "Summary",
        "Identification",
    )
    rows = document.spectrum_match_table
    assert len(rows) == psms.proteins.map(len).sum()
    assert rows.spectra_ref.str.fullmatch(r"ms_run\[1\]:scan=\d+").all()
    for key in ("description", "ms_run[1]-location", "fixed_mod[1]", "variable_mod[1]"):
        assert key in document.metadata


def test_modifications_and_awkward_text(tmp_path):
    forms = {
        "[Acetyl]-AM[+15.9949]S[Phospho]K-[Amidated]": (
            "0-UNIMOD:1,2-CHEMMOD:+15.9949,3-UNIMOD:21,5-UNIMOD:2"
        ),
        "AS[Phospho#g1(0.9)]T[#g1(0.1)]K": (
            "2[MS, MS:1001876, modification probability, 0.9]-UNIMOD:21"
        ),
        "[Oxidation]?AMMK[UNIMOD:737]": "null-UNIMOD:35,4-UNIMOD:737",
        "AC[Homemade]K": "2-MOD:00000",
        "AAK": "null",
    }
    table = pd.DataFrame({"peptidoform": list(forms), "run": "a\tb c", "proteins": "x\ny"})
    rescore(table, mztab=tmp_path / "a.mzTab")
    lines = lines_of(tmp_path / "a.mzTab")
    header, *rows = (cells for cells in lines if cells[0] in ("PSH", "PSM"))
    assert {cells[0] for cells in lines} == {"MTD", "", "PSH", "PSM"}
    assert all(len(cells) == len(header) and all(cells) for cells in rows)
    assert {cells[header.index("modifications")] for cells in rows} == set(forms.values())
