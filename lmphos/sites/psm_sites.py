"""The PSM table as `psms`, and what its localizers said as the first columns of `psm_sites`."""

from itertools import starmap

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import flags_of, numbers_of
from lmphos.columns.frames import categories, collect
from lmphos.errors import InputError
from lmphos.peptides.mapping import Mapping
from lmphos.schemas.core import PSM_SITES, PSMS
from lmphos.searches.results import Results

MAX_SITES = 500  # in one phosphopeptide
# Other scores have no scale that holds across searches.
MIN_ASCORE = 19.0  # 99% certainty, on a scale of -10 log10(p)
MAX_FALSE_LOCALIZATION_RATE = 0.01
_OF_PSM = (
    "psm_id",
    "peptide_id",
    "search",
    "run",
    "n_phosphates",
    "accepted",
    "rescued",
    "has_score",
)


def psms_of(results: Results, mapping: Mapping) -> pl.DataFrame:
    """PSMS, for results whose PSMs are the rows of the mapping."""
    rows, kinds = results.psms, results.psms["localization_kind"]
    is_number = pc.is_in(kinds, pa.array(["probability", "placement", "alternatives"]))
    has_before = "q_value_before" in rows.column_names
    reported = pl.DataFrame(
        {
            "run": categories(pc.coalesce(rows["run"], rows["source"])),
            "retention_time": rows["retention_time"],
            "accepted": flags_of(rows["accepted"]),
            "n_phosphates": rows["n_phosphates"].fill_null(0),
            "n_listed": pc.list_value_length(rows["candidates"]).fill_null(0),
            "has_other_places": numbers_of(rows["n_other_places"]) > 0,
            "rescued": has_before and flags_of(pc.greater(rows["q_value_before"], results.fdr)),
            "has_score": flags_of(pc.and_not(kinds.is_valid(), is_number)),
            "is_placement": flags_of(pc.equal(kinds, "placement")),
        }
    )
    n_sites = pl.col("peptide").str.count_matches("[STY]").alias("n_sites")
    peptides = mapping.of_rows("peptide_id", "sequence_id", n_sites)
    # A PSM whose phosphate was put on another residue may list sites all the same.
    is_phosphorylated = (pl.col("n_phosphates") > 0) | (pl.col("n_listed") > 0)
    psms = reported.with_columns(*results.origins(rows), *peptides).with_columns(
        pl.when(is_phosphorylated).then("n_sites").otherwise(0),
        pl.min_horizontal("n_phosphates", "n_sites"),
    )
    psms = psms.with_row_index("psm_id")
    for psm_id, count in psms.filter(pl.col("n_sites") > MAX_SITES)["psm_id", "n_sites"].rows():
        raise InputError(
            f"{_name(rows, psm_id)}: a phosphopeptide with {count:,} S, T and Y is over the limit "
            f"of {MAX_SITES}"
        )
    return PSMS.of(psms)


def reported_psm_sites(
    rows: pa.Table, batches: list[pl.DataFrame], peptide_sites: pl.DataFrame
) -> list[pl.DataFrame]:
    """For each batch of PSMs, every S, T and Y in order, whether or not the file lists it."""
    offsets = peptide_sites.group_by("peptide_id", maintain_order=True).agg("offset")
    batch_of_psm = np.full(len(rows), -1, np.int32)
    for number, batch in enumerate(batches):
        batch_of_psm[batch["psm_id"]] = number
    listed = listed_sites(rows)
    listed = listed.with_columns(batch=batch_of_psm[listed["psm_id"]])
    none_listed, by_batch = listed.clear(), listed.partition_by("batch", as_dict=True)
    del listed
    is_full = (pl.col("n_sites") == pl.col("n_phosphates")) & ~pl.col("has_other_places")
    is_unchallenged = pl.col("probability").is_null() & ~pl.col("fails_score")

    def sites_of(number: int, batch: pl.DataFrame) -> pl.DataFrame:
        own = offsets["peptide_id"].search_sorted(batch["peptide_id"], "left")
        every_site = batch.select(*_OF_PSM, offsets["offset"][own], is_full=is_full).explode(
            "offset"
        )
        listed = by_batch.pop((number,), none_listed).drop("batch")
        sites = every_site.join(listed, PSM_SITES.key, "left", maintain_order="left")
        if len(sites) > len(every_site):
            psm_id = sites.filter(pl.struct(PSM_SITES.key).is_duplicated())["psm_id"][0]
            raise InputError(f"{_name(rows, psm_id)}: it lists a site twice")
        sites = sites.with_columns(pl.col(pl.Boolean).fill_null(False))
        sites = sites.with_columns(is_only_place=pl.col("is_full") & is_unchallenged)
        return sites.drop("is_full", "fails_score")

    return list(starmap(sites_of, enumerate(batches)))


def listed_sites(rows: pa.Table) -> pl.DataFrame:
    """The `candidates` of a PSM table, each with the verdict of any score that it has."""
    columns = {
        "candidates": rows["candidates"],
        "rate": rows["false_localization_rate"],
        "is_ascore": pc.equal(rows["localization_kind"], "ascore"),
    }
    ascore = pl.when("is_ascore").then(pl.col("score").fill_nan(None))
    rate, assigned = pl.col("rate").fill_nan(None), pl.col("assigned")
    passes = assigned & ((ascore >= MIN_ASCORE) | (rate <= MAX_FALSE_LOCALIZATION_RATE))
    # An Ascore below 0 is none.
    fails = ascore.is_between(0, MIN_ASCORE, "left") | (rate > MAX_FALSE_LOCALIZATION_RATE)
    return collect(
        pl.LazyFrame(columns)
        .with_row_index("psm_id")
        .explode("candidates")
        .unnest("candidates")
        .drop_nulls("offset")
        .select(
            "psm_id",
            pl.col("offset").cast(pl.UInt16, strict=False),
            pl.col("probability").fill_nan(None),
            assigned,
            listed=True,
            passes_score=passes.fill_null(False),
            fails_score=fails,
        )
    )


def _name(rows: pa.Table, psm_id: int) -> str:
    return f"{rows['source'][psm_id]}, row {rows['source_row'][psm_id]}"
