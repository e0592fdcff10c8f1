"""A site's numbers depend on the evidence, and not on how it is dealt into files or ordered."""

import lzma

import pandas as pd
import pytest

import lmphos
from benchmarks.measure import MS
from benchmarks.simulated_study import made_up_predictions
from lmphos.proteins.proteome import load_proteome


def factors(sites):
    files = sites.attrs["lmphos"]["summary"]["files"]
    return {tuple(file["details"]["localization"]["residue_factors"].values()) for file in files}


@pytest.mark.parametrize("cut", ["run", "anywhere"])
def test_a_search_in_one_file_or_many(random_study, tmp_path, cut):
    fasta, psms, _ = random_study(0)
    psms.to_csv(whole := tmp_path / "whole.csv", index=False)
    pieces = []
    for name, piece in psms.groupby("run" if cut == "run" else psms.index % 7):
        pieces.append(tmp_path / f"{name}.csv")
        piece.to_csv(pieces[-1], index=False)
    one, many = (
        lmphos.merge(files, fasta, predictions=made_up_predictions(fasta))
        for files in (whole, pieces[::-1])
    )
    assert one.n_moved_psms.sum() > 10
    pd.testing.assert_frame_equal(one, many, check_exact=True)
    assert factors(one) == factors(many)


def test_two_searches_have_factors_of_their_own(random_study):
    fasta, psms, _ = random_study(0)
    on_y = psms[psms.peptidoform.str.contains(r"Y\[Phospho")].drop(columns="q_value")
    results = [psms, on_y.assign(run="pY")]
    sites = lmphos.merge(results, fasta, predictions=made_up_predictions(fasta))
    assert len(factors(sites)) == 2


@pytest.fixture
def yeast_study():
    path = MS / "pd/msstatsptm_pd_psms.txt.xz"
    if not path.exists():
        pytest.skip("the public data is absent")
    proteome = load_proteome(MS / "fasta/pd_fasta.fasta")
    predictions = made_up_predictions({p.name: p.sequence for p in proteome.proteins})
    return path, lambda files: lmphos.merge(files, proteome, predictions=predictions)


def test_a_real_study_in_one_file_or_33(yeast_study, tmp_path):
    path, merge = yeast_study
    header, *lines = lzma.decompress(path.read_bytes()).decode().splitlines(keepends=True)
    column, runs = header.split("\t").index("Spectrum.File"), {}
    for line in lines:
        runs.setdefault(line.split("\t")[column], [header]).append(line)
    files = [tmp_path / f"{number}.txt" for number in range(len(runs))]
    for file, own in zip(files, runs.values(), strict=True):
        file.write_text("".join(own))
    assert len(files) == 33
    pd.testing.assert_frame_equal(merge(path), merge(files), check_exact=True)


def test_a_real_minor_isomer_is_a_site(yeast_study):
    path, merge = yeast_study
    site = merge(path).set_index(["protein", "position"]).loc["sp|P10081|IF4A_YEAST", 11]
    assert (site.n_psms, site.n_runs) == (11, 10)
    assert site.site_error <= 0.05
