"""The Sites and Evidence tables, which `merge` writes."""

import pyarrow as pa

from lmphos.schemas.predictions import PREDICTIONS

# From the most evidence to the least. `ms_status` is null where the last two cannot be told apart.
MS_STATUSES = ("localized", "ambiguous", "unscored", "covered", "uncovered")
OBSERVED_STATUSES = MS_STATUSES[:3]

# What Sites adds to the prediction rows of each protein with accepted evidence.
SITE_COLUMNS = pa.schema(
    [
        ("ms_status", pa.string()),
        ("n_psms", pa.int32()),
        ("n_localized_psms", pa.int32()),
        ("n_runs", pa.int32()),
        ("ms_probability", pa.float64()),
        ("posterior", pa.float64()),
        ("site_q_value", pa.float64()),
        ("site_error", pa.float64()),  # the chance that this one site is false
        ("rescued", pa.bool_()),
        ("shared", pa.bool_()),
        ("site_group", pa.string()),  # its leading site, `protein:S15`; null unless observed
        ("n_moved_psms", pa.int32()),  # PSMs in which a broken tie brought a phosphate here
        ("n_prior_choices", pa.int32()),  # PSMs in which the sequence alone would choose this site
        ("site_group_members", pa.string()),  # the group's sites but its leader, with `;` between
    ]
)

SITES = pa.schema([*PREDICTIONS, *SITE_COLUMNS])

# One row for each accepted PSM, place in the FASTA and candidate site; or for a site table's row.
EVIDENCE = pa.schema(
    [
        ("protein", pa.string()),
        ("position", pa.int32()),
        ("residue", pa.string()),
        ("source", pa.string()),
        ("source_row", pa.int64()),
        ("run", pa.string()),
        ("spectrum", pa.string()),
        ("peptide", pa.string()),
        ("offset", pa.int32()),  # of the site in `peptide`, 1-based
        ("n_phosphates", pa.int32()),
        ("ms_probability", pa.float64()),
        ("posterior", pa.float64()),
        ("assigned", pa.bool_()),  # the search engine put a phosphate here
        ("localized", pa.bool_()),
        ("placed", pa.bool_()),  # `rescored_peptidoform` has a phosphate here
        ("prior_choice", pa.bool_()),  # the sequence alone would put one here
        ("shared", pa.bool_()),  # the peptide fits several places in the FASTA
    ]
)

# One row for each site group that passes. The group's leader names it, and the numbers are those
# of its surest site.
CONFIDENT_SITES = pa.schema(
    [
        ("gene", pa.string()),
        ("site", pa.string()),  # such as S15
        *map(SITES.field, ("protein", "accession", "residue", "position", "window")),
        *map(SITES.field, ("site_group", "site_group_members")),
        *(("best_peptide", pa.string()), ("best_peptidoform", pa.string())),
        *(("best_run", pa.string()), ("best_spectrum", pa.string())),
        *map(EVIDENCE.field, ("source", "source_row")),
        *map(SITES.field, ("n_psms", "n_localized_psms", "n_runs")),
        ("localization_probability", pa.float64()),
        *map(SITES.field, ("site_q_value", "site_error")),
        ("rule", pa.string()),  # by which the row was chosen, in words
    ]
)


def without_evidence(predictions: pa.Table) -> pa.Table:
    """Predictions as a Sites table: counts are 0, flags false, and the rest null."""
    for field in SITE_COLUMNS:
        blank = {pa.int32(): 0, pa.bool_(): False}.get(field.type)
        column = pa.repeat(pa.scalar(blank, field.type), len(predictions))
        predictions = predictions.append_column(field, column)
    return predictions
