"""A spectrum that several files name, such as `evidence.txt` and `msms.txt`, counts once."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.tables.arrays import encode, flags_of, group, with_columns

# `... scan=123`, or `run.00123.00123.2`
_SCAN = r"^(?:.*\bscan=0*(\d+)|.*\.0*(\d+)\.\d+\.\d+)$"


def set_repeats_aside(psms: pa.Table, sources: list[str]) -> pa.Table:
    """Among the accepted rows of these sources with one run, scan and peptide, one stays.

    It is the first with localization probabilities, or else the first.
    """
    if len(sources) < 2:
        return psms
    is_entered = flags_of(psms["accepted"]) & flags_of(psms["spectrum"].is_valid())
    is_entered &= flags_of(pc.is_in(psms["source"], pa.array(sources)))
    runs = encode(psms["run"])[0]
    firsts = group(runs, encode(psms["source"])[0])[1]
    rows = np.flatnonzero(is_entered & (np.bincount(runs[firsts])[runs] > 1))
    if not len(rows):
        return psms
    has_probabilities = flags_of(pc.equal(psms["localization_kind"], "probability"))
    rows = rows[np.argsort(~has_probabilities[rows], kind="stable")]
    scans = pc.replace_substring_regex(psms["spectrum"].take(rows), _SCAN, r"\1\2")
    peptides = pc.replace_substring(psms["peptide"].take(rows), "I", "L")
    is_repeat = np.zeros(len(psms), bool)
    is_repeat[rows] = True
    is_repeat[rows[group(runs[rows], encode(scans)[0], encode(peptides)[0])[1]]] = False
    return with_columns(
        psms,
        accepted=flags_of(psms["accepted"]) & ~is_repeat,
        set_aside=pc.if_else(is_repeat, "repeated_spectrum", psms["set_aside"]),
    )
