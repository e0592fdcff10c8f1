"""The columns in which any table may keep a rank, a threshold's verdict or an error rate."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, flags_of
from lmphos.files.sheet import Rows, Sheet
from lmphos.readers.scores import is_about_match, is_error_probability, is_of_peptides, is_q_value

# As `column_key`s
RANK = r"(?:hit|psm|match|peptide|searchengine)?rank"
PASSES = (
    r"(?:is)?(?:pass(?:es|ed)?(?:the)?(?:threshold|filter|fdr)?|accepted|valid(?:ated)?|identified)"
)
_FAILS = r"(?:is)?(?:rejected|fail(?:s|ed)?(?:threshold|filter|fdr)?)"
_TRANSFERRED = r"(?:is)?(?:transferred|mbr|matchbetweenruns|imputed)"
_CONFIDENCE = r"(?:psm|peptide)?confidence(?:level)?"
_MATCH_TYPE = r"(?:match|identification|id)type"


def verdict_roles(sheet: Sheet) -> dict[str, list[str]]:
    """`q` is that of PSMs if there is one, and otherwise that of peptides."""
    passes = sheet.matching(PASSES)
    titles = [title for title in sheet.header if title not in passes + sheet.matching(_FAILS)]
    return {
        "q": ["q_value", *sorted(filter(is_q_value, titles), key=is_of_peptides)],
        "pep": list(filter(is_error_probability, titles)),
        "rank": ["rank", *filter(is_about_match, sheet.matching(RANK))],
        "passes": passes,
        "fails": sheet.matching(_FAILS),
        "confidence": sheet.matching(_CONFIDENCE),
        "transferred": sheet.matching(_TRANSFERRED),
        "match_type": sheet.matching(_MATCH_TYPE),
    }


def threshold_verdicts(rows: Rows) -> pa.Array | None:
    """Null where the row does not say. Under a heading such as `passed`, an empty cell is no."""
    verdicts = []
    if "passes" in rows:
        verdicts.append(pa.array(rows.flags("passes")))
    if "fails" in rows:
        verdicts.append(pa.array(~rows.flags("fails")))
    if "confidence" in rows:
        is_low = rows.is_one_of("confidence", "low", "medium", "doubtful", "not validated")
        is_high = rows.is_one_of("confidence", "high", "confident")
        verdicts.append(pa.array(is_high, mask=~(is_low | is_high)))
    if not verdicts:
        return None
    has_failed = np.logical_or.reduce([flags_of(pc.invert(verdict)) for verdict in verdicts])
    return pc.if_else(has_failed, False, pc.coalesce(*verdicts))


def is_transferred(rows: Rows) -> Flags:
    flags = rows.flags("transferred")
    if "match_type" in rows:
        flags |= rows.is_one_of("match_type", "mbr", "by matching", "transferred", "unmatched")
    return flags
