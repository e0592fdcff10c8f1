"""What the prior does for localization: ties in real data, and harm on synthetic peptides.

`--fit` refits the prior's context weights, on files that are not reported here.
"""

import re

import click
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.human_study import Bench, predictions_option
from benchmarks.measure import MS, print_table
from benchmarks.simulated_study import proforma
from lmphos.peptides.mapping import map_peptides
from lmphos.proteins.sites import SiteLayout
from lmphos.schemas.core import PEPTIDE_SITES, PSM_SITES
from lmphos.sites.localization import localize
from lmphos.sites.placements import logit
from lmphos.sites.priors import CONTEXT_LOG_ODDS, CONTEXT_PADDING, context_features
from lmphos.workflow.read import read_results

FITTED_ON = [
    MS / "fragpipe/cptac_bi_p1.psm.tsv.xz",
    MS / "fragpipe/cptac_jhu_p1.psm.tsv.xz",
    MS / "percolator/phospho_rep1.percolator.psms.txt.xz",
]


def localized(bench, results):
    """Each PSM site with its peptide site's columns; which PSMs are mapped; which are unseen."""
    mapping = map_peptides(results.psms, bench.proteome)
    localization = localize(results, mapping, bench.predictions(mapping))
    layout = SiteLayout.of(mapping.peptides["peptide"].to_list(), CONTEXT_PADDING)
    context = dict(zip(CONTEXT_LOG_ODDS, context_features(layout), strict=True))
    peptide_sites = localization.site_map.peptide_sites.with_columns(**context)
    sites = (
        localization.psm_sites.collect().join(peptide_sites, PEPTIDE_SITES.key).sort(PSM_SITES.key)
    )
    mapped = mapping.of_rows("n_locations").to_series().to_numpy() > 0
    return sites.to_pandas(), mapped, mapped & bench.is_unseen(mapping)


def single_sites(path):
    """The accepted, singly phosphorylated PSMs of a file, with their assigned site."""
    psms = read_results(path).psms.filter(pc.field("accepted") & (pc.field("n_phosphates") == 1))
    owners = pc.list_parent_indices(psms["candidates"])
    sites = pa.Table.from_struct_array(pc.list_flatten(psms["candidates"])).to_pandas()
    return sites.join(psms.select(["peptide", "proteins"]).take(owners).to_pandas())[sites.assigned]


def as_ties(sites):
    """Each distinct site, tied 50:50 with its nearest other S, T or Y. The earlier is assigned."""
    rows = []
    for site in sites.drop_duplicates(["peptide", "offset"]).itertuples():
        others = [m.end() for m in re.finditer("[STY]", site.peptide) if m.end() != site.offset]
        if others:
            other = min(others, key=lambda offset: abs(offset - site.offset))
            tied = proforma(site.peptide, dict.fromkeys(sorted([site.offset, other]), 0.5))
            rows.append((tied, ";".join(site.proteins), site.offset, other))
    ties = pd.DataFrame(rows, columns=["peptidoform", "proteins", "true", "other"])
    return ties, read_results(ties[["peptidoform", "proteins"]])


def rows_at(sites, offsets):
    """The site at this offset of each PSM."""
    return np.flatnonzero(sites.offset == np.asarray(offsets)[sites.psm_id])


def ties(bench):
    sites = single_sites(MS / "maxquant/artms_ph_evidence.txt.xz")
    table, results = as_ties(sites[sites.probability >= 0.75])
    sites, mapped, unseen = localized(bench, results)
    true, other = rows_at(sites, table.true), rows_at(sites, table.other)
    letter, proline = -sites.residue.cat.codes.to_numpy(int), sites["before a proline"].to_numpy()
    scores = {
        "lmphos": sites.posterior.to_numpy(),
        "the predictions alone": np.nan_to_num(sites.prediction.to_numpy()),
        "before a proline first, then S, T, Y": 100 * proline + letter,
        "S, T, Y first, then before a proline": 2 * letter + proline,
    }
    print_table(
        ["ties put back rightly", f"all ({mapped.sum():,})", f"unseen ({unseen.sum():,})"],
        (
            [name, *(f"{right[among].mean():.1%}" for among in (mapped, unseen))]
            for name, score in scores.items()
            for right in [(np.sign(score[true] - score[other]) + 1) / 2]  # a draw counts half
        ),
    )


def synthetic_table():
    """The benchmark as a generic table, and each PSM's true offsets."""
    table = pd.read_csv(MS / "synthetic/ferries_ptmprophet.tsv.xz", sep="\t")
    peptidoforms, answers = [], []
    for written, answer in zip(table.ptm_peptide, table.answer_peptide, strict=True):
        true = [
            offset
            for offset, tag in enumerate(re.findall(r"[A-Z](?:\[\d+\])?", answer), start=1)
            if tag in ("S[167]", "T[181]", "Y[243]")
        ]
        part = next(part for part in written.split() if re.search(r"[STY]\(", part))
        residues = re.findall(r"([A-Z])(?:\(([\d.]+)\))?", part)
        given = {n: float(p) for n, (r, p) in enumerate(residues, start=1) if p and r in "STY"}
        peptidoforms.append(proforma("".join(r for r, _ in residues), given))
        answers.append(true)
    runs = table.spectrum.str.split(".").str[0]
    return pd.DataFrame({"peptidoform": peptidoforms, "run": runs}), answers


def harm(bench):
    table, answers = synthetic_table()
    sites, mapped, unseen = localized(bench, read_results(table))
    true = np.array([o in answers[n] for n, o in zip(sites.psm_id, sites.offset, strict=True)])
    rows = []
    for name, placed, probability in [
        ("PTMProphet", sites.assigned, sites.probability),
        ("lmphos", sites.placed, sites.posterior),
    ]:
        wrong = np.bincount(sites.psm_id, placed != true) > 0
        called = probability >= 0.75
        counts = [wrong.sum(), wrong[mapped].sum(), wrong[unseen].sum()]
        rows.append([name, *counts, f"{called.sum():,}", f"{np.mean(~true[called]):.1%}"])
    sizes = {"all": len(table), "in the FASTA": mapped.sum(), "unseen": unseen.sum()}
    header = [f"wrong PSMs, {name} ({size:,})" for name, size in sizes.items()]
    print_table(["synthetic peptides", *header, "sites at 0.75", "of those, wrong"], rows)


def fit(bench):
    """Logistic regression on tied pairs, for sites on which a peptide's PSMs agree."""
    from sklearn.linear_model import LogisticRegression

    sites = pd.concat(map(single_sites, FITTED_ON), ignore_index=True)
    votes = sites.groupby(["peptide", "offset"]).offset.transform("size")
    agreed = (votes >= 2) & (votes >= 0.75 * sites.groupby("peptide").offset.transform("size"))
    table, results = as_ties(sites[agreed])
    sites, mapped, _ = localized(bench, results)
    residues = [sites.residue == letter for letter in "TY"]
    features = np.c_[logit(sites.prediction.to_numpy()), *residues, sites[list(CONTEXT_LOG_ODDS)]]
    true, other = (rows_at(sites, offsets) for offsets in (table.true, table.other))
    pairs = (features[true] - features[other])[mapped]
    model = LogisticRegression(fit_intercept=False)
    weights = model.fit(np.r_[pairs, -pairs], np.repeat([1, 0], len(pairs))).coef_[0]
    names = ["T", "Y", *CONTEXT_LOG_ODDS]
    print_table(["term", "log odds"], zip(names, (weights[1:] / weights[0]).round(1), strict=True))


@click.command(help=__doc__)
@predictions_option
@click.option("--fit", "refit", is_flag=True)
def main(predictions: str | None, refit: bool) -> None:
    bench = Bench(predictions)
    for part in [fit] if refit else [ties, harm]:
        part(bench)


if __name__ == "__main__":
    main()
