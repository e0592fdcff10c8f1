"""The Quantities and Changes tables, which `quantify` and `compare` write."""

import pyarrow as pa

# The group's leader, and the phosphates on the peptides: 1, 2, 3 for more, or null if unknown.
_KEY = [
    ("protein", pa.string()),
    ("position", pa.int32()),
    ("site_group", pa.string()),
    ("multiplicity", pa.int32()),
]
_DESCRIBED = [
    *((name, pa.string()) for name in ("accession", "gene", "residue", "window")),
    ("ms_status", pa.string()),  # localized, or unscored if no localizer ran on some feature
]
QUANTIFIED_SITES = pa.schema([*_KEY, *_DESCRIBED])

QUANTITIES = pa.schema(
    [
        *_KEY,
        ("sample", pa.string()),
        ("intensity", pa.float64()),  # the plain sum; null for a ratio
        ("log2_intensity", pa.float64()),  # normalized
        ("n_features", pa.int32()),
        ("transferred", pa.bool_()),  # every feature is; null where the file does not say
        ("n_transferred", pa.int32()),
        ("log2_ratio", pa.float64()),  # as a table of ratios gives it
        ("plex", pa.string()),  # the samples that were mixed and measured together
        *_DESCRIBED,
    ]
)

# A change has a p-value, or a fold change alone, or neither for one of three reasons.
STATUSES = ("tested", "no replicates", "treated only", "control only", "no block in common")

CHANGES = pa.schema(
    [
        *_KEY,
        ("contrast", pa.string()),
        *((name, pa.float64()) for name in ("log2_fold_change", "t", "p_value", "q_value")),
        ("n_treated", pa.int32()),
        ("n_control", pa.int32()),
        ("status", pa.string()),
        ("standard_error", pa.float64()),
        ("degrees_of_freedom", pa.float64()),
        *_DESCRIBED,
    ]
)

# What a table of the proteins' own levels adds.
NET_CHANGES = pa.schema(
    (name, pa.float64())
    for name in (
        *("protein_log2_fold_change", "net_log2_fold_change", "net_standard_error"),
        *("net_t", "net_p_value", "net_q_value"),
    )
)
