"""The features, as the `PTM` table that MSstatsPTM summarizes."""

import polars as pl
import pyarrow as pa

from lmphos.errors import InputError
from lmphos.quantities.quantities import Quantities

_LABEL_FREE = [
    *("ProteinName", "PeptideSequence", "PrecursorCharge", "FragmentIon", "ProductCharge"),
    *("IsotopeLabelType", "Condition", "BioReplicate", "Run", "Fraction", "Intensity"),
]
_ISOBARIC = [
    *("ProteinName", "PeptideSequence", "Charge", "PSM", "Mixture", "TechRepMixture", "Run"),
    *("Channel", "Condition", "BioReplicate", "Intensity"),
]


def msstats_ptm_table(quantities: Quantities) -> pa.Table:
    """A row for each feature and sample, with the fractions summed, and not normalized.

    With plexes it is the table for `dataSummarizationPTM_TMT`.
    """
    if quantities.are_ratios:
        raise InputError("MSstatsPTM takes intensities, and these results are ratios")
    samples, values = _samples(quantities), quantities.features.values
    numbers = quantities.samples.numbers[values["measurement"].to_numpy()]
    sums = values.group_by("feature_id", sample=pl.Series(numbers)).agg(
        Intensity=pl.col("value").sum()
    )
    features = _features(quantities)
    feature_key = ["ProteinName", "PeptideSequence", "Charge"]
    sums = (
        sums.join(features, "feature_id")
        .group_by(*feature_key, "sample")
        .agg(pl.col("Intensity").sum())
    )
    # MSstats tells a missing value from one that was not looked for by its row.
    grid = sums.select(feature_key).unique().join(samples, how="cross")
    rows = grid.join(sums, [*feature_key, "sample"], "left").sort(*feature_key, "sample")
    if samples["Mixture"].null_count() < len(samples):
        rows = rows.filter(pl.col("Intensity").is_not_null().any().over(*feature_key, "Mixture"))
        rows = rows.with_columns(
            PSM=pl.format("{}_{}", "PeptideSequence", "Charge"), TechRepMixture=1, Run="Mixture"
        )
        return rows.select(_ISOBARIC).to_arrow(compat_level=pl.CompatLevel.oldest())
    rows = rows.with_columns(
        PrecursorCharge="Charge",
        **dict.fromkeys(["FragmentIon", "ProductCharge"], pl.lit("NA")),
        IsotopeLabelType=pl.lit("L"),
        Fraction=1,
    )
    return rows.select(_LABEL_FREE).to_arrow(compat_level=pl.CompatLevel.oldest())


def _samples(quantities: Quantities) -> pl.DataFrame:
    """MSstats takes one BioReplicate in several conditions for a pair."""
    samples = quantities.samples
    channels: dict[int, str | None] = {}
    for each, number in zip(samples.measurements, samples.numbers.tolist(), strict=True):
        channels.setdefault(number, each.channel)
    in_blocks = [(sample.block, sample.condition) for sample in samples.each]
    is_paired = len(set(in_blocks)) == len(in_blocks)
    rows = [
        {
            "sample": number,
            "Condition": "Norm" if sample.is_reference else sample.condition,
            "BioReplicate": "Norm"
            if sample.is_reference
            else (is_paired and sample.block) or sample.name,
            "Run": sample.name,
            "Mixture": sample.plex,
            "Channel": channels[number],
        }
        for number, sample in enumerate(samples.each)
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


def _features(quantities: Quantities) -> pl.DataFrame:
    """`ProteinName` is the accession with the feature's sites, such as `P28482_T185_Y187`."""
    own = quantities.features.sites
    sites = pl.DataFrame(quantities.sites.select(["accession", "residue", "position"]))[own["site"]]
    name, accession = pl.format("{}{}", "residue", "position"), pl.col("accession")
    # A table of sites has no peptides, so there the feature is the site and its multiplicity.
    stand_in = pl.concat_str(accession, name, "multiplicity", separator="_", ignore_nulls=True)
    rows = own.with_columns(*sites).with_columns(
        pl.coalesce("peptidoform", stand_in),
        name=name,
        of_table=pl.when(pl.col("peptidoform").is_null()).then("site"),
    )
    return rows.group_by("feature_id", "of_table", maintain_order=True).agg(
        ProteinName=accession.first()
        + "_"
        + pl.col("name").filter(accession == accession.first()).str.join("_"),
        PeptideSequence=pl.col("peptidoform").first(),
        Charge=pl.col("charge").first().fill_null(0),
    )
