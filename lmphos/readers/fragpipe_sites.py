"""IonQuant's `combined_site_*.tsv`, and TMT-Integrator's single-site and multi-site tables."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import flags_of
from lmphos.columns.ragged import owners_in
from lmphos.columns.text import joined
from lmphos.files.cells import as_text, split_names
from lmphos.files.sheet import Rows, Sheet, column_key
from lmphos.peptides.modifications import PHOSPHO, proforma_name
from lmphos.readers.draft import Draft, Format
from lmphos.readers.listed_modifications import signed
from lmphos.readers.site_cells import (
    another_modification,
    best_probabilities,
    position_lists,
    probability_roles,
    skip_other_residues,
)
from lmphos.readers.site_values import (
    Titled,
    batches_with_values,
    each_a_run,
    titled,
    with_match_types,
)

_ROLES = {
    "index": ["Index"],
    "proteins": ["Protein", "Protein ID"],
    "peptides": ["Peptide"],
}
_SINGLE_SITE = r"^(?P<protein>.+)_(?P<sites>[A-Znc]\d+)$"
# The first and last possible site, the numbers of modifications and of localized ones, and those
_MULTI_SITE = r"^(?P<protein>.+)_\d+_\d+_(?P<count>\d+)_\d+(?:_(?P<sites>(?:[A-Znc]\d+)+))?$"


def read(sheet: Sheet) -> Draft:
    sheet.require(_ROLES["index"], "it names each site, as in P04637_S15")
    # There is a table for each modification, and only its name says which.
    named = re.search(r"(?i)site_([a-z]+)_(-?\d+[._]\d+)", sheet.file_name)
    if named and proforma_name(signed(named[2].replace("_", ".")), named[1][0].upper()) != PHOSPHO:
        raise another_modification(sheet, f"of mass {named[2]}", "combined_site_STY_79.9663.tsv")
    draft = Draft(is_filtered=True, is_site_table=True)
    probabilities = probability_roles(sheet, "Best Localization Probability", "Best Localization")
    roles = _ROLES | probabilities
    for batch in batches_with_values(sheet, draft, roles, _value_columns(sheet), _multiplicity):
        rows = _each_site(draft, draft.skip_empty(batch, "index", "no_site"))
        rows = skip_other_residues(draft, rows)
        proteins = rows.lists("proteins")
        peptide, offset = _peptide_and_offset(rows)
        draft.add_sites(
            rows,
            proteins=proteins,
            positions=position_lists(rows, "positions", proteins),
            residue=rows.text("residue"),
            peptide=peptide,
            offset=offset,
            n_phosphates=rows.integers("count"),
            probability=best_probabilities(rows, probabilities),
        )
    return draft


def _value_columns(sheet: Sheet) -> list[Titled]:
    """TMT-Integrator's samples come last. IonQuant's plain sums go before its MaxLFQ values."""
    if (reference := sheet.find("ReferenceIntensity")) is not None:
        titles = sheet.header[reference + 1 :]
        return each_a_run(t for t in titles if t and not column_key(t).startswith("refint"))
    columns = titled(sheet, r"(?P<run>.+)(?<!maxlfq)[ ._]intensity")
    columns = columns or titled(sheet, r"(?P<run>.+)[ ._]maxlfq.intensity")
    return with_match_types(sheet, columns, "{} Match Type")


def _multiplicity(rows: Rows) -> pa.Array:
    counts = pc.struct_field(pc.extract_regex(rows.text("index"), _MULTI_SITE), "count")
    return rows.replacing("count", counts).integers("count")


def _each_site(draft: Draft, rows: Rows) -> Rows:
    """A row for each localized site, with its `rank` among the `n_listed` of its index."""
    single, multi = (pc.extract_regex(rows.text("index"), p) for p in (_SINGLE_SITE, _MULTI_SITE))
    is_bad = flags_of(single.is_null()) & flags_of(multi.is_null())
    rows.refuse("index", is_bad, "a site such as P04637_S15, or P04637_9_20_1_1_S15")
    is_multi = multi.is_valid()
    accessions, sites = (
        pc.if_else(is_multi, multi.field(part), single.field(part)) for part in ("protein", "sites")
    )
    rows = rows.replacing("proteins", pc.coalesce(rows.text("proteins"), accessions))
    rows = rows.replacing("count", pc.if_else(is_multi, multi.field("count"), None))
    lists = split_names(pc.replace_substring_regex(sites, "([A-Znc])", r";\1"), ";")
    draft.skip(rows, pc.list_value_length(lists).to_numpy() == 0, "not_localized")
    owners, items = owners_in(lists), lists.flatten()
    rows = rows.take(owners).replacing("residue", pc.utf8_slice_codeunits(items, 0, 1))
    rows = rows.replacing("positions", pc.utf8_slice_codeunits(items, 1))
    ranks = np.arange(len(owners)) - np.searchsorted(owners, owners)
    rows = rows.replacing("n_listed", pc.list_value_length(lists).take(owners))
    return rows.replacing("rank", pa.array(ranks))


def _peptide_and_offset(rows: Rows) -> tuple[pa.Array, pa.Array]:
    """Lower case marks each phosphate, so a peptide with all that are listed shows their places."""
    text, ranks = rows.text("peptides"), rows.columns["rank"].to_numpy()
    peptides, offsets = pa.nulls(len(rows), pa.string()), pa.nulls(len(rows), pa.int32())
    n_listed = rows.columns["n_listed"].to_numpy()
    for rank, count in set(zip(ranks.tolist(), n_listed.tolist(), strict=True)):
        marked = "[sty][A-Z]*"
        before, after = (f"(?:{marked}){{{min(n, 99)}}}" for n in (rank, count - rank))
        pattern = rf"(?:^|;)(?P<before>[A-Z]*{before})(?P<after>{after})(?:;|$)"
        start, end = pc.extract_regex(text, pattern).flatten()
        is_due = (ranks == rank) & (n_listed == count)
        peptides = pc.if_else(is_due, as_text(pc.utf8_upper(joined(start, end))), peptides)
        offsets = pc.if_else(is_due, pc.add(pc.utf8_length(start), 1).cast(pa.int32()), offsets)
    return peptides, offsets


_KEYS = {"bestlocalizationprobability", "bestlocalization", "maxpepprob", "referenceintensity"}

SITES = Format(lambda keys: "index" in keys and bool(keys & _KEYS), read, joins_files=False)
