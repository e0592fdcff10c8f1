"""The Candidates table: rows of the Sites or Predictions table, best first, plus these columns."""

import pyarrow as pa

CANDIDATE_COLUMNS = pa.schema(
    [
        ("rank", pa.int32()),  # 1 is first
        ("score", pa.float64()),  # from 0 to 1, higher is better; it orders and is not calibrated
        ("reason", pa.string()),
        # What to target. All three are null where no protease gives a peptide that MS could see.
        ("peptide", pa.string()),
        ("protease", pa.string()),
        ("peptide_start", pa.int32()),  # in the protein
    ]
)
