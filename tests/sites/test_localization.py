from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from benchmarks.simulated_study import made_up_predictions, proforma
from lmphos.errors import InputError
from lmphos.peptides.mapping import map_peptides
from lmphos.proteins.proteome import load_proteome
from lmphos.sites import localization
from lmphos.sites.localization import with_placements
from lmphos.workflow.read import read_results

FASTA = {"p": "MKAAAMSASAASAK"}
PRIOR = [0.1, 0.9, 0.1]  # favours the middle serine


def peptide(*probabilities):
    return proforma("AAAMSASAASAK", dict(zip((5, 7, 10), probabilities, strict=True)))


def inputs(peptidoforms, fasta=FASTA, prior=PRIOR, **columns):
    results = read_results(pd.DataFrame({"peptidoform": peptidoforms}))
    psms = results.psms
    for name, values in columns.items():
        psms = psms.set_column(psms.column_names.index(name), name, pa.array(values))
    mapping = map_peptides(psms, load_proteome(fasta))
    return replace(results, psms=psms), mapping, made_up_predictions(fasta, prior)


def localize(*arguments):
    """The columns of the PSM sites as arrays, and for each PSM whether it `moved`."""
    sites = localization.localize(*arguments).psm_sites.collect().sort("psm_id", "offset")
    moved = np.bincount(sites["psm_id"], sites["left"]) > 0
    return SimpleNamespace(moved=moved, **{column.name: column.to_numpy() for column in sites})


def test_the_prior_breaks_a_tie_and_the_engines_view_stays():
    written = "[Acetyl]-AAAM[Oxidation]S[Phospho#g1(0.5)]AS[#g1(0.5)]AASAK"
    row = with_placements(*inputs([written])).to_pylist()[0]
    assert row["rescored_peptidoform"] == "[Acetyl]-AAAM[Oxidation]SAS[Phospho]AASAK"
    assert row["moved"]
    assert row["peptidoform"] == written


@pytest.mark.parametrize("given", [(0.75, 0.25, 0), (0.99, 0.01, 0), (0.9, 0.2, 0.9)])
def test_a_confident_spectrum_is_untouched(given):
    found = localize(*inputs([peptide(*given)], prior=[1e-4, 0.9999, 1e-4]))
    assert found.posterior == pytest.approx(given)
    assert not found.moved.any()


def test_a_site_outside_the_tie_cannot_win_it():
    found = localize(*inputs([peptide(0.46, 0.08, 0.46)], prior=[0.01, 0.99, 0.02]))
    assert found.placed.tolist() == [False, False, True]
    assert found.posterior[1] <= 0.08


def test_posteriors_sum_to_the_phosphates_and_never_cross_the_confident_line():
    random = np.random.default_rng(0)
    single = random.dirichlet([1, 1, 1], 300).round(3)
    given = np.r_[single, (1 - single).round(3)]
    found = localize(*inputs([peptide(*row) for row in given], prior=[0.001, 0.999, 0.3]))
    posterior = found.posterior.reshape(-1, 3)
    assert posterior.sum(axis=1) == pytest.approx(np.repeat([1, 2], 300))
    assert ((found.posterior >= 0.75) == (found.spectrum_probability >= 0.75)).all()
    assert found.placed.reshape(-1, 3)[given >= 0.76].all()
    assert found.moved.sum() > 30


def test_one_site_with_no_probabilities_stays_with_the_priors_choice_beside_it():
    row = with_placements(*inputs(["AAAMS[Phospho]ASAASAK"])).to_pylist()[0]
    assert (row["rescored_peptidoform"], row["moved"]) == ("AAAMS[Phospho]ASAASAK", False)
    assert row["prior_peptidoform"] == "AAAMSAS[Phospho]AASAK"


def test_an_unplaced_phosphate_and_a_plain_peptide_get_a_peptidoform():
    table = with_placements(*inputs(["[Phospho]?AAAMSASAASAK", "AAAMSASAASAK", "WH[Phospho]K"]))
    expected = ["AAAMSAS[Phospho]AASAK", "AAAMSASAASAK", "WH[Phospho]K"]
    assert table["rescored_peptidoform"].to_pylist() == expected
    table = with_placements(*inputs(["[Phospho]^3[Oxidation]?AAAMSASAASAK"]))
    placed = "[Oxidation]?AAAMS[Phospho]AS[Phospho]AAS[Phospho]AK"
    assert table["rescored_peptidoform"].to_pylist() == [placed]


@pytest.mark.parametrize(
    ("witness", "run", "seconds", "accepted", "follows"),
    [
        ((1, 0, 0), "a", 110.0, True, True),
        ((1, 0, 0), "b", 110.0, True, False),
        ((1, 0, 0), "a", 200.0, True, False),
        ((1, 0, 0), "a", None, True, False),
        ((1, 0, 0), "a", 110.0, False, False),
        ((1, 0, 1), "a", 110.0, True, False),
    ],
)
def test_only_a_coeluting_psm_is_evidence(witness, run, seconds, accepted, follows):
    arguments = inputs(
        [peptide(0.5, 0.5, 0), peptide(*witness)],
        prior=[0.3, 0.6, 0.1],
        run=["a", run],
        retention_time=[100.0, seconds],
        accepted=[True, accepted],
    )
    assert localize(*arguments).placed[0] == follows


def test_positional_isomers_both_survive():
    spectra = [peptide(0.02, 0.98, 0)] * 20 + [peptide(0.9, 0.1, 0)]
    found = localize(*inputs(spectra, run=["a"] * 21, retention_time=[100.0] * 21))
    assert not found.moved.any()
    assert found.posterior[-3] == pytest.approx(0.9)


@pytest.mark.parametrize("enriched", "SY")
def test_the_files_own_confident_sites_set_the_scale_of_y(enriched):
    fillers = ["".join("ADEFG"[int(d)] for d in np.base_repr(n, 5)) for n in range(125, 425)]
    fasta = {f"p{n}": f"K{filler}SAYAK" for n, filler in enumerate(fillers)}
    sure = [f + "SAYAK".replace(enriched, f"{enriched}[Phospho#g1(1)]") for f in fillers[1:]]
    tie = f"{fillers[0]}S[Phospho#g1(0.5)]AY[#g1(0.5)]AK"
    found = localize(*inputs([tie, *sure], fasta, 0.3))
    assert found.moved[0] == (enriched == "Y")


def test_twenty_candidates_with_five_phosphates():
    written = proforma("AAA" + "SA" * 20, dict.fromkeys(range(4, 44, 2), 0.25))
    found = localize(*inputs([written], {"p": "AAA" + "SA" * 20}, np.linspace(0.05, 0.9, 20)))
    assert found.posterior.sum() == pytest.approx(5)
    assert np.flatnonzero(found.placed).tolist() == [15, 16, 17, 18, 19]


def test_too_many_candidates_are_refused():
    with pytest.raises(InputError, match="501 S, T and Y is over the limit of 500"):
        localize(*inputs(["S[Phospho]" + "S" * 500]))
