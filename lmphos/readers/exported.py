"""A PSM's localization as one word, which lmphos's exports carry so that they read back the same.

`probability/0.01/0/2:0.9:1:;3:0.1:0:` has the kind, the false localization rate, the other places,
and each candidate's offset, probability, whether it is assigned, and score.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import nullable
from lmphos.columns.ragged import any_item, list_array, owners_in
from lmphos.columns.text import nth_items
from lmphos.files.cells import as_text, split_names
from lmphos.files.sheet import Rows
from lmphos.readers.draft import Column
from lmphos.schemas.psms import CANDIDATE

IN_IDENTIFIER = "~lmphos~"  # stands before the word in a Percolator identifier


def localization_words(psms: pa.Table) -> pa.Array:
    def joined(separator: str, *parts: pa.Array) -> pa.Array:
        texts = (part.cast(pa.string()).fill_null("") for part in parts)
        return pc.binary_join_element_wise(*texts, separator)

    kind, rate, others, lists = (
        psms[name].combine_chunks()
        for name in ("localization_kind", "false_localization_rate", "n_other_places", "candidates")
    )
    offset, probability, assigned, score = lists.flatten().flatten()
    items = joined(":", offset, probability, assigned.cast(pa.int8()), score)
    candidates = pc.binary_join(list_array(owners_in(lists), items, len(lists)), ";")
    return joined("/", kind, rate, others, candidates)


def localization_columns(rows: Rows, words: pa.Array, sequences: pa.Array) -> dict[str, Column]:
    """The PSM table's columns, for rows of which each has a word."""

    def cells(text: pa.Array, separator: str, names: tuple[str, ...], of: Rows) -> Rows:
        parts = pc.split_pattern(text, separator)
        columns = {name: as_text(nth_items(parts, number)) for number, name in enumerate(names)}
        return Rows(of.name, of.row_numbers, columns, {})

    whole = cells(words, "/", ("kind", "rate", "other places", "candidates"), rows)
    lists = split_names(whole.text("candidates"), ";")
    owners = owners_in(lists)
    names = ("offset", "probability", "assigned", "score")
    each = cells(lists.flatten(), ":", names, Rows(rows.name, rows.row_numbers[owners], {}, {}))
    offsets = each.numbers("offset")
    is_inside = (offsets >= 1) & (offsets <= pc.binary_length(sequences).to_numpy()[owners])
    whole.refuse("candidates", any_item(owners, ~is_inside, len(rows)), "sites of this peptide")
    parts = [
        each.integers("offset"),
        nullable(each.fractions("probability")),
        pa.array(each.flags("assigned"), pa.bool_()),
        nullable(each.numbers("score")),
    ]
    candidates = pa.StructArray.from_arrays(parts, fields=list(CANDIDATE))
    return {
        "localization_kind": whole.text("kind"),
        "false_localization_rate": np.asarray(whole.numbers("rate")),
        "n_other_places": whole.integers("other places"),
        "candidates": list_array(owners, candidates, len(rows)),
    }
