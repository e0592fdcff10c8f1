"""Of the top candidates that one experiment does not report, how many does a second one find?

`--fit` refits the shipped weights, on files that are not reported here.
"""

import json
from dataclasses import replace

import click
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.human_study import Bench, predictions_option
from benchmarks.measure import MS, print_table
from lmphos.columns.arrays import encode, flags_of
from lmphos.peptides.mapping import map_peptides
from lmphos.prioritization.features import site_features
from lmphos.prioritization.protein_sites import ProteinSites, has_evidence
from lmphos.prioritization.ranking import WEIGHTS_FILE
from lmphos.schemas.predictions import PREDICTIONS
from lmphos.workflow.accounting import psms_table
from lmphos.workflow.merge import merge
from lmphos.workflow.prioritize import prioritize
from lmphos.workflow.read import read_results

FITTED_ON = [MS / "percolator/phospho_rep1.pin.xz", MS / "maxquant/artms_ph_evidence.txt.xz"]
REPORTED = [MS / "fragpipe/cptac_bi_p1.psm.tsv.xz", MS / "fragpipe/cptac_jhu_p1.psm.tsv.xz"]
TOP = 1000
NEGATIVES_KEPT = 0.2


def sites_of(bench, results, rows=True):
    psms = results.psms.filter(flags_of(results.psms["accepted"]) & rows)
    predictions = bench.predictions(map_peptides(psms, bench.proteome))
    return merge(psms_table(replace(results, psms=psms)), bench.proteome, predictions=predictions)


def is_reported(sites, by):
    """For each row of `sites`: whether the search behind `by` put a phosphate there."""

    def keys(table):
        return pc.binary_join_element_wise(table["protein"], table["position"].cast("string"), ":")

    return flags_of(pc.is_in(keys(sites), keys(by.filter(pc.field("n_psms") > 0))))


def training_pairs(bench):
    """Pairs of a first and a second experiment: halves of one study, and two studies."""
    wholes = []
    for path in FITTED_ON:
        results = read_results(path)
        run, runs = encode(results.psms["run"])
        half = run % 2 if len(runs) > 1 else np.random.default_rng(0).integers(2, size=len(run))
        halves = [sites_of(bench, results, half == side) for side in (0, 1)]
        wholes.append(sites_of(bench, results))
        yield from (halves, halves[::-1])
    yield from (wholes, wholes[::-1])


def fitted_weights(bench, pairs):
    from sklearn.linear_model import LogisticRegression

    random, matrices, labels = np.random.default_rng(0), [], []
    for first, second in pairs:
        sites, found = (
            ProteinSites.of(first, bench.proteome, has_evidence(first)),
            is_reported(first, second),
        )
        kept = found | (random.random(len(found)) < NEGATIVES_KEPT)
        features = {name: values[sites.site[kept]] for name, values in site_features(sites)}
        matrices.append(np.column_stack(list(features.values())))
        labels.append(found[kept])
    model = LogisticRegression(solver="newton-cholesky")
    model.fit(np.vstack(matrices), np.concatenate(labels))
    weights = dict(zip(features, model.coef_[0], strict=True))
    weights["intercept"] = model.intercept_[0] + np.log(NEGATIVES_KEPT)
    return {name: round(float(weight), 3) for name, weight in weights.items()}


def fit(bench):
    pairs = list(training_pairs(bench))
    bare = [(first.select(PREDICTIONS.names), second) for first, second in pairs]
    record = {
        "fitted_on": [path.name for path in FITTED_ON],
        "model_weights_sha256": bench.source.provenance["weights_sha256"],
        "with_evidence": fitted_weights(bench, pairs),
        "predictions_alone": fitted_weights(bench, bare),
    }
    WEIGHTS_FILE.write_text(json.dumps(record, indent=1) + "\n")
    print(WEIGHTS_FILE.read_text())


def shares(bench, first, second):
    new = first.filter(pc.field("n_psms") == 0)
    rankings = {
        "probability alone": new.sort_by([("probability", "descending")]),
        "`prioritize` on predictions alone": prioritize(
            new.select(PREDICTIONS.names), bench.proteome
        ),
        "`prioritize`": prioritize(first, bench.proteome).filter(pc.field("n_psms") == 0),
    }
    seen = pa.array([p.name for p in bench.proteome.proteins]).filter(bench.trained_on)

    def row(name, ranked, top):
        found, unseen = is_reported(ranked, second), ~flags_of(pc.is_in(ranked["protein"], seen))
        among_top = found[:top][unseen[:top]]
        return (
            name,
            f"{found[:top].mean():.1%}",
            f"{among_top.mean():.1%} of {len(among_top):,}",
            f"{found[unseen][:top].mean():.1%}",
        )

    return [row("chance", new, None), *(row(*ranking, TOP) for ranking in rankings.items())]


def report(bench):
    first, second = (sites_of(bench, read_results(path)) for path in REPORTED)
    header = ["ranking", "top 1,000", "those of them in unseen proteins", "top 1,000 of unseen"]
    print_table(header, shares(bench, first, second))


@click.command(help=__doc__)
@predictions_option
@click.option("--fit", "refit", is_flag=True)
def main(predictions: str | None, refit: bool) -> None:
    (fit if refit else report)(Bench(predictions))


if __name__ == "__main__":
    main()
