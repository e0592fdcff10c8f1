"""A list of sites: a user's own, one from a paper, or Spectronaut's PTM site report."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import flags_of
from lmphos.columns.ragged import owners_in
from lmphos.errors import InputError
from lmphos.files.cells import split_names
from lmphos.files.sheet import Rows, Sheet, column_key
from lmphos.peptides.modifications import PHOSPHO, proforma_name
from lmphos.readers.draft import Draft, Format, each_distinct
from lmphos.readers.maxquant import site_columns
from lmphos.readers.site_cells import (
    best_probabilities,
    one_letter,
    position_lists,
    probability_roles,
    sites_in,
    skip_other_residues,
    windows_in,
)
from lmphos.readers.site_values import Titled, batches_with_values, stated_multiplicity, titled
from lmphos.readers.verdicts import verdict_roles

LOCALIZATION_TITLES = [
    *("localization probability", "localization prob", "probability", "PTM.SiteProbability"),
    *("localisation probability", "best localization probability", "site probability"),
]
_ROLES = {
    "proteins": [
        *("PTM.ProteinId", "protein", "proteins", "accession", "protein accession", "protein id"),
        *("acc_id", "uniprot", "uniprot id", "uniprot accession"),
        *("gene", "genes", "gene name", "gene names", "gene symbol", "symbol"),
    ],
    "positions": [
        *("PTM.SiteLocation", "position", "positions", "site", "sites", "pos", "mod_rsd"),
        *("phosphosite", "phosphosites", "phosphorylation site", "p-site", "site position"),
    ],
    "residue": ["residue", "amino acid", "aa", "PTM.SiteAA"],
    "window": [
        *("window", "sequence window", "flanking sequence", "flanking region"),
        *("SITE_+/-7_AA", "PTM.FlankingRegion"),
    ],
    "modification": ["modification", "PTM.ModificationTitle"],
    "run": ["run", "R.FileName"],
    "decoy": ["is_decoy", "decoy", "reverse"],
    "contaminant": ["is_contaminant", "contaminant", "potential contaminant"],
}
_PROTEIN_KEYS, POSITION_KEYS = (
    {column_key(n) for n in _ROLES[r]} for r in ("proteins", "positions")
)
# `TP53_S15`, `P04637-pSer15`, `TP53(S15)`, `TP53;S15;`, `TP53_S15_S20` and `P04637_S15_M1`
_ONE_SITE = r"p?(?:[A-Z]|Ser|Thr|Tyr)\d{1,6}"
_FIRST_SITE = r"p?(?:[STY]|Ser|Thr|Tyr)\d{1,6}"
_NAMED_SITES = (
    rf"(?i)^(?P<protein>[^\s(]*?[^\s(_:;,-])[_:;,\s(-]+"
    rf"(?P<sites>{_ONE_SITE}(?:[_,/+; ]*{_FIRST_SITE})*)"
    r"\)?(?:-p|_+M?\d)?;?$"
)
# A first line such as `P04637<tab>15`: a list with no header.
BARE_LINE = re.compile(r'"?[^\s,;"]{1,99}"?[\t,; ]\s*"?p?(?:[STY]|Ser|Thr|Tyr)?\d{1,6}"?\s*')
# Beside these, an FDR is that of a change, and not of the identification.
_OF_CHANGES = r".*(?:fold|ratio(?!n)|log.?fc|log2|pval|padj|adjp|tstat|ttest|anova|regulat).*|fc"


def is_named_site(cell: str) -> bool:
    found = re.match(_NAMED_SITES, cell)
    return bool(found and re.match(f"(?i){_FIRST_SITE}", found["sites"]))


def read(sheet: Sheet) -> Draft:
    sheet.require(_ROLES["positions"], _REMEDY)
    draft = Draft(is_filtered=True, is_site_table=True)
    probabilities = probability_roles(sheet, *LOCALIZATION_TITLES)
    lists_candidates = sheet.has("PTM.SiteLocation")
    if lists_candidates and not probabilities:
        raise InputError(
            f"{sheet.name} has no column 'PTM.SiteProbability', and Spectronaut lists every "
            "candidate, however unlikely; tick it in the report's schema"
        )
    rates = [] if sheet.matching(_OF_CHANGES) else verdict_roles(sheet)["q"]
    if (place := sheet.find(*rates)) is not None:
        draft.q_value_name = sheet.header[place]
    roles = _ROLES | probabilities | {"q": rates, "key": ["PTM.CollapseKey"]}
    for batch in batches_with_values(sheet, draft, roles, _value_columns(sheet), _multiplicity):
        rows = _with_names_split(sheet, draft.skip_empty(batch, "positions", "no_site"))
        rows = draft.skip_empty(rows, "proteins", "no_site")
        names = each_distinct(rows.text("modification"), lambda name: proforma_name(name, "S"))
        rows = draft.skip(rows, flags_of(pc.not_equal(names, PHOSPHO)), "other_modification")
        if lists_candidates:
            rows = draft.skip(
                rows, np.isnan(best_probabilities(rows, probabilities)), "not_observed"
            )
        owners, letters, _ = sites_in(rows, "positions")
        letters = letters.take(
            np.searchsorted(owners, np.arange(len(rows))).clip(max=len(owners) - 1)
        )
        rows = rows.replacing("residue", one_letter(pc.coalesce(rows.text("residue"), letters)))
        rows = skip_other_residues(draft, rows)
        proteins, (window, offset) = rows.lists("proteins"), windows_in(rows, "window")
        draft.add_sites(
            rows,
            run=rows.text("run"),
            proteins=proteins,
            positions=position_lists(rows, "positions", proteins),
            residue=rows.text("residue"),
            peptide=window,
            offset=offset,
            probability=best_probabilities(rows, probabilities),
            q_value=rows.fractions("q"),
            is_decoy=rows.flags("decoy"),
            is_contaminant=rows.flags("contaminant"),
        )
    return draft


def _value_columns(sheet: Sheet) -> list[Titled]:
    """Spectronaut's, or else any that are titled as MaxQuant's are. The design may name others."""
    if columns := titled(sheet, r"(?:(?:x?[\[.]\d+[\].][ .])?(?P<run>.+)\.)?ptm\.quantity"):
        return [
            replace(each, probability=title if sheet.has(title) else None)
            for each in columns
            for title in [each.title[: -len("Quantity")] + "SiteProbability"]
        ]
    return site_columns(sheet)


def _multiplicity(rows: Rows) -> pa.Array:
    """From its own column, or from a name such as `P04637_S15_M2`."""
    names = pc.coalesce(rows.text("key"), rows.text("positions"))
    found = pc.extract_regex(names, r"\d(?:_M|___)(?P<count>\d)(?:_\d+)?;?$")
    cells = pc.coalesce(rows.text("multiplicity"), pc.struct_field(found, "count"))
    return stated_multiplicity(rows.replacing("multiplicity", cells))


def _with_names_split(sheet: Sheet, rows: Rows) -> Rows:
    """A cell such as `TP53_S15_S20` gives its protein, and a row for each of its sites."""
    text = rows.text("positions")
    is_plain = pc.match_substring_regex(text, rf"(?i)^(?:[\s;]*(?:{_ONE_SITE}|[\d.,]+)(?:-p)?)+;?$")
    if is_plain.true_count == len(rows) and "proteins" in rows:
        return rows
    parts = pc.extract_regex(
        pc.if_else(is_plain, None, text) if "proteins" in rows else text, _NAMED_SITES
    )
    is_named = parts.is_valid()
    if "proteins" not in rows:
        if len(rows) and not is_named.true_count:
            sheet.require(_ROLES["proteins"], _REMEDY)
        rows.refuse("positions", flags_of(parts.is_null()), "a site such as TP53_S15")
    protein, sites = parts.flatten()
    lists = split_names(
        pc.replace_substring_regex(sites, rf"(?i)[_,/+; ]*({_ONE_SITE})", "\\1\t"), "\t"
    )
    lists = pc.if_else(is_named, lists, split_names(pc.replace_substring(text, "\t", " "), "\t"))
    owners = owners_in(lists)
    rows = rows.replacing("proteins", pc.coalesce(rows.text("proteins"), protein))
    # One window or residue cannot be that of several sites.
    has_several = pc.greater(pc.list_value_length(lists), 1)
    for role in ("window", "residue"):
        rows = rows.replacing(
            role, pc.if_else(has_several, pa.scalar(None, pa.string()), rows.text(role))
        )
    return rows.take(owners).replacing("positions", lists.flatten())


_REMEDY = "a list of sites has `protein` or `gene`, and `position`; or `site`, as in TP53_S15"

SITE_LIST = Format(
    lambda keys: bool(keys & _PROTEIN_KEYS and keys & POSITION_KEYS), read, joins_files=False
)
