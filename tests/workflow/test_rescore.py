import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import lmphos
from lmphos.errors import InputError, OutputError
from tests.made_up_search import search, world, write_pin


def rescore(results, rule="[KR](?!P)", with_decoys=False, **options):
    made_up = world(rule)
    proteins = made_up.targets | (made_up.decoys if with_decoys else {})
    predictions = made_up.predictions[made_up.predictions.protein.isin(proteins)]
    return lmphos.rescore(results, fasta=proteins, predictions=predictions, **options)


def account(psms):
    return psms.attrs["lmphos"]["summary"]["files"][0]


def false_share(rows, psms):
    return (rows.kind[psms.accepted] == "wrong").mean()


@pytest.fixture(scope="module")
def rows():
    return search()


@pytest.fixture(scope="module")
def pin(rows, tmp_path_factory):
    return write_pin(rows, tmp_path_factory.mktemp("search") / "search.pin")


@pytest.fixture(scope="module")
def rescored(pin):
    return rescore(pin)


def test_it_gains_psms_and_leaves_the_engines_columns_alone(pin, rescored):
    read = lmphos.read(pin)
    assert rescored.accepted.sum() > 1.3 * read.accepted.sum()
    assert rescored.accepted.equals((rescored.q_value <= 0.01) & ~rescored.is_decoy)
    for column in ("peptidoform", "engine_score", "engine_q_value", "source_row"):
        assert rescored[column].equals(read[column])
    assert rescored.q_value_before.equals(read.q_value)
    assert rescored.rescored_peptidoform.str.count("Phospho").eq(1).all()
    record = account(rescored)["details"]["rescoring"]
    assert record["applied"]
    assert record["phospho_before"] == read.accepted.sum()
    assert record["phospho_after"] == account(rescored)["outcomes"]["accepted"]


@pytest.mark.parametrize("rule", ["[KR](?!P)", "E", "[AGNQS]"], ids=["trypsin", "Glu-C", "other"])
def test_the_prior_cannot_tell_wrong_targets_from_decoys(tmp_path, rule):
    rows = search(n_wrong=4000, rule=rule)
    psms = rescore(write_pin(rows, tmp_path / "a.pin"), rule, fdr=0.05)
    null, target = rows.kind != "right", rows.kind != "decoy"
    assert roc_auc_score(target[null], psms.prior[null]) == pytest.approx(0.5, abs=0.04)
    assert roc_auc_score(rows.kind[target] == "right", psms.prior[target]) > 0.65
    assert 0.03 < false_share(rows, psms) < 0.07


def test_the_fdr_holds_over_many_searches(tmp_path):
    shares = []
    for seed in range(1, 7):
        rows = search(seed=seed, separation=1.5)
        psms = rescore(write_pin(rows, tmp_path / "a.pin"), fdr=0.05)
        shares.append(false_share(rows, psms))
    assert 0.035 < np.mean(shares) < 0.06


def test_decoy_proteins_and_their_predictions_change_nothing(pin, rescored):
    other = rescore(pin, with_decoys=True)
    pd.testing.assert_frame_equal(other[["prior", "q_value"]], rescored[["prior", "q_value"]])


def test_the_prior_ignores_which_site_was_marked(rows, rescored, tmp_path):
    first = [min(p.find(r) for r in "STY" if r in p) for p in rows.peptide]
    other = rescore(write_pin(rows.assign(marked=first), tmp_path / "a.pin"))
    assert other.prior.equals(rescored.prior)


def test_repeats_of_a_decoy_share_one_prior(rescored):
    decoys = rescored[rescored.is_decoy]
    assert decoys.peptide.duplicated().any()
    assert decoys.groupby("peptide").prior.nunique().eq(1).all()


def test_the_seed_alone_decides(pin, rescored):
    assert rescore(pin).score.equals(rescored.score)
    assert not rescore(pin, seed=2).score.equals(rescored.score)


def test_a_stored_or_rescored_table_gives_the_same_as_the_file(pin, rescored):
    columns = ["score", "q_value", "prior", "accepted", "q_value_before"]
    for table in (lmphos.read(pin), rescored):
        again = rescore(table)
        pd.testing.assert_frame_equal(again[columns], rescored[columns])
        assert account(again)["details"] == account(rescored)["details"]


def test_phosphopeptides_are_their_own_group(rows, tmp_path):
    """Thousands of clean unmodified peptides must not pay for false phosphopeptides."""
    plain = search(6000, 200, seed=9, separation=5).assign(marked=-1)
    both = pd.concat([rows, plain], ignore_index=True)
    psms = rescore(write_pin(both, tmp_path / "a.pin"))
    passing = psms[psms.q_value <= 0.01]
    assert passing.groupby("n_phosphates").is_decoy.mean().between(0.005, 0.01).all()
    assert psms.prior.isna().equals(psms.n_phosphates == 0)


def test_a_feature_that_knows_the_label_is_left_out(rows, tmp_path):
    leaky = rows.assign(evidence=(rows.kind != "decoy") * (rows.index % 2))
    features = lmphos.read(write_pin(leaky, tmp_path / "a.pin", ["xcorr", "evidence"])).features
    honest = lmphos.read(write_pin(rows, tmp_path / "b.pin", ["xcorr"]))
    psms = rescore(honest.assign(features=features))
    assert account(psms)["details"]["rescoring"]["unfair_features"] == ["evidence"]
    assert false_share(rows, psms) < 0.025


def generic(rows, **columns):
    text = [
        f"{p[: n + 1]}[Phospho]{p[n + 1 :]}" for p, n in zip(rows.peptide, rows.marked, strict=True)
    ]
    return pd.DataFrame({"peptidoform": text, "proteins": rows.protein.to_numpy(), **columns})


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda rows: generic(rows), "already filtered"),
        (lambda rows: generic(rows, score=rows.xcorr.to_numpy()), "too few decoys"),
        (lambda rows: generic(rows, q_value=np.linspace(0, 0.5, len(rows))), "too few decoys"),
    ],
)
def test_with_nothing_to_learn_the_ranking_is_kept(rows, make, reason):
    n_decoys = 0 if reason == "already filtered" else 40
    table = make(pd.concat([rows[rows.kind != "decoy"], rows[rows.kind == "decoy"][:n_decoys]]))
    check_kept(table, reason)


def test_a_file_whose_decoys_were_thinned_keeps_its_q_values(pin):
    read = lmphos.read(pin)
    check_kept(read[~read.is_decoy | (read.index % 5 == 0)], "fewer decoys")


def test_a_dia_report_keeps_its_ranking(rows):
    report = generic(rows, q=np.linspace(0, 0.1, len(rows)))
    report = pd.DataFrame(
        {
            "Run": "a",
            "Precursor.Id": rows.index.astype(str),
            "Modified.Sequence": report.peptidoform.str.replace("[Phospho]", "(UniMod:21)"),
            "Protein.Ids": report.proteins,
            "Q.Value": report.q,
        }
    )
    check_kept(report, "DIA")


def test_with_no_gain_the_ranking_is_kept():
    rows = search(separation=12)
    check_kept(generic(rows, score=rows.xcorr), "no gain")


def check_kept(table, reason):
    read, psms = lmphos.read(table), rescore(table)
    record = account(psms)["details"]["rescoring"]
    assert not record["applied"]
    assert reason in record["reason"]
    for column in ("score", "q_value", "accepted"):
        assert psms[column].equals(read[column])
    assert psms.prior.between(0, 1).all()
    assert psms.rescored_peptidoform.notna().all()


def test_with_no_gain_a_pooled_fdr_is_still_mended_for_phosphopeptides(tmp_path):
    plain = search(9000, 20, seed=9, separation=12).assign(marked=-1)
    both = pd.concat([search(500, 600, separation=12), plain], ignore_index=True)
    path = write_pin(both, tmp_path / "a.pin")
    phospho = both.marked >= 0
    assert false_share(both[phospho], lmphos.read(path)[phospho]) > 0.1
    psms = rescore(path)
    assert psms.score.equals(psms.score_before)
    assert false_share(both[phospho], psms[phospho]) < 0.03


def test_each_search_is_rescored_by_itself(pin, rescored, tmp_path):
    other = write_pin(search(300, 20, seed=3), tmp_path / "other.pin", ["xcorr"])
    psms = rescore([other, pin])
    own = psms[psms.source == pin.name].reset_index(drop=True)
    assert own.q_value.equals(rescored.q_value)


def test_peptides_that_the_fasta_lacks_are_treated_like_decoys(rows, tmp_path):
    foreign = rows.assign(peptide=rows.peptide + "WWK")
    psms = rescore(write_pin(foreign, tmp_path / "a.pin"))
    assert roc_auc_score(psms.is_decoy, psms.prior) == pytest.approx(0.5, abs=0.06)


def test_merge_marks_what_was_rescued(rescored):
    made_up = world()
    sites = lmphos.merge(rescored, fasta=made_up.targets, predictions=made_up.predictions)
    assert 0 < sites.rescued.sum() < (sites.n_psms > 0).sum()


@pytest.mark.parametrize("forms", [["AAAK"], ["WS[Phospho]WK"]])
def test_one_row_that_maps_nowhere(forms, tmp_path):
    psms = rescore(pd.DataFrame({"peptidoform": forms}), mztab=tmp_path / "a.mzTab")
    assert psms.rescored_peptidoform.tolist() == forms
    assert psms.prior.isna().all()


def test_a_list_of_sites_has_nothing_to_rescore():
    position = world().targets["P0"].index("S") + 1
    assert rescore(pd.DataFrame({"protein": ["P0"], "position": [position]})).empty


def test_refusals(pin, rows, tmp_path):
    with pytest.raises(OutputError, match="one of the inputs"):
        rescore(pin, pin=pin)
    with pytest.raises(InputError, match="needs decoys"):
        rescore(generic(rows[rows.kind == "right"]), pin=tmp_path / "out.pin")
    with pytest.raises(InputError, match="exactly one search"):
        rescore([pin, generic(rows[rows.kind == "right"])], pin=tmp_path / "out.pin")
    assert not list(tmp_path.iterdir())


def test_command(cli, pin, rescored, tmp_path):
    fasta, predictions = tmp_path / "a.fasta", tmp_path / "p.parquet"
    fasta.write_text("".join(f">{name}\n{text}\n" for name, text in world().targets.items()))
    world().predictions.to_parquet(predictions)
    output, summary = tmp_path / "psms.parquet", tmp_path / "summary.json"
    done = cli(
        *("rescore", pin, "--fasta", fasta, "--predictions", predictions, "-o", output),
        *("--summary", summary),
    )
    assert done.status == 0
    assert "rescored" in done.stderr
    assert pd.read_parquet(output).q_value.equals(rescored.q_value)
    assert json.loads(summary.read_text())["outcomes"]["accepted"] == rescored.accepted.sum()
