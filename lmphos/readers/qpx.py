"""Parquet tables of PSMs from quantms (QPX, and quantms.io before it) and OpenMS (`.idparquet`)."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Floats, Indexes, encode, flags_of, numbers_of
from lmphos.columns.ragged import list_array, owners_in
from lmphos.columns.text import nth_items
from lmphos.files.cells import as_text, parse_numbers, tidy_lists
from lmphos.files.sheet import Rows, Sheet, column_key
from lmphos.peptides.modifications import PHOSPHO, is_phosphate_or_decoy, proforma_name
from lmphos.peptides.modified import Peptides, SiteValues
from lmphos.peptides.notation import peptides_of
from lmphos.readers.draft import Draft, Format, each_distinct
from lmphos.readers.intensities import Intensities, by_channel
from lmphos.readers.localization import (
    LOCALIZER_KEYS,
    checked_fractions,
    with_localizers,
    with_site_terms,
)
from lmphos.readers.mztab_modifications import with_modifications
from lmphos.readers.scores import (
    MAX_SCORES,
    Ranking,
    first_given,
    is_about_match,
    is_error_probability,
    is_q_value,
)
from lmphos.readers.verdicts import PASSES, RANK
from lmphos.schemas.psms import PEAK, SPECTRUM

_ROLES = {
    "peptide": ["peptidoform"],
    "modifications": ["modifications"],
    "details": ["modification_details"],
    "candidates": ["modification_candidates"],
    "charge": ["charge", "precursor_charge"],
    "seconds": ["rt", "retention_time"],
    "run": ["run_file_name", "reference_file_name"],
    "spectrum": ["spectrum_reference", "scan", "scan_number"],
    "proteins": ["protein_accessions", "mp_accessions", "pg_accessions"],
    "decoy": ["is_decoy"],
    "pep": ["posterior_error_probability"],
    "global_q": ["global_qvalue"],
    "rank": ["rank"],
    "hit_index": ["hit_index"],
    "score": ["score"],
    "score_type": ["score_type"],
    "is_higher_better": ["higher_score_better"],
    "additional_scores": ["additional_scores"],
    "metavalues": ["psm_metavalues"],
    "cv_params": ["cv_params"],
    "passes": ["pass_threshold"],
    "sample": ["sample_accession"],
    "channel": ["channel"],
}


def read(sheet: Sheet) -> Draft:
    sheet.require(_ROLES["peptide"], "give the table of PSMs, *.psm.parquet or psms.parquet")
    draft = Draft(other_residues=_phosphate_residues(sheet))
    is_listed = sheet.has("intensities")
    intensities = Intensities(sheet, draft, ["intensities", "intensity"])

    def of_precursor(rows: Rows) -> dict[str, Any]:
        columns = {"run": rows.text("run"), "charge": rows.integers("charge")}
        return columns | (_measured(rows, intensities) if intensities.roles else {})

    for batch in sheet.batches({**_ROLES, **intensities.roles}):
        rows = draft.skip_empty(batch, "peptide")
        if is_listed and "spectrum" in rows:  # a table of features
            is_transfer = flags_of(_spectra(rows).is_null())
            rows = intensities.transfer(rows, is_transfer, peptides_of, of_precursor)
        terms = _named_values(rows, "cv_params")
        named = {name: cells for name, cells in terms.items() if _is_verdict(name)}
        named |= _named_values(rows, "metavalues") | _named_values(rows, "additional_scores")
        for role, pattern in (("listed_rank", RANK), ("passes", PASSES)):
            for name in [name for name in named if re.fullmatch(pattern, column_key(name))]:
                rows = rows.replacing(role, pc.coalesce(rows.text(role), named.pop(name)))
        peptides, rates = _with_site_scores(peptides_of(rows), rows)
        peptides, listed_rates = with_localizers(peptides, named)
        scores = _main_scores(rows, draft) | {"pep": rows.numbers("pep")}
        for name, cells in named.items():
            if not re.search(rf"(?:{LOCALIZER_KEYS})$", column_key(name)):
                values, is_bad = parse_numbers(cells)
                if not is_bad.any():
                    scores.setdefault(name, values)
        if "global_q" in rows:
            scores = {"global_qvalue": rows.fractions("global_q"), **scores}
        ranks = [rows.numbers("hit_index") + 1, rows.numbers("rank"), rows.numbers("listed_rank")]
        draft.add(
            rows,
            peptides,
            scores,
            spectrum=_spectra(rows),
            retention_time=rows.numbers("seconds"),
            proteins=_proteins(rows),
            false_localization_rate=first_given([rates, listed_rates], len(rows)),
            passes_threshold=rows.stated_flags("passes"),
            is_decoy=rows.stated_flags("decoy"),
            rank=(first_given(ranks, len(rows)) > 1) + 1,
            engine_score=rows.numbers("score"),
            **of_precursor(rows),
        )
    return draft


def _measured(rows: Rows, intensities: Intensities) -> dict[str, Any]:
    """A feature has a list with each channel's intensity. The first layout had a row for each."""
    (role,) = intensities.roles
    owners, fields = _records(rows.columns[role])
    if fields:
        labels, samples = _field(fields, "channel", "label"), _field(fields, "sample_accession")
        cells = Rows(rows.name, rows.row_numbers[owners], {role: fields["intensity"]}, rows.titles)
    else:
        owners, labels, samples = np.arange(len(rows)), rows.text("channel"), rows.text("sample")
        cells = rows
    channels = pa.nulls(len(owners), pa.string()) if labels is None else as_text(labels)
    is_isobaric = pc.match_substring_regex(channels, "(?i)tmt|itraq").true_count
    values = intensities.values(cells, role)
    columns = by_channel(owners, len(rows), values, SPECTRUM if is_isobaric else PEAK, channels)
    if samples is not None and "further_intensities" not in columns:
        columns["sample"] = nth_items(list_array(owners, as_text(samples), len(rows)), 0)
    return columns


def _is_verdict(name: str) -> bool:
    is_rate = is_q_value(name) or is_error_probability(name)
    return is_rate or bool(re.fullmatch(f"{RANK}|{PASSES}", column_key(name)))


def _phosphate_residues(sheet: Sheet) -> set[str]:
    """An `.idparquet` folder lists the searched modifications, as in `Phospho (H)`."""
    path = Path(sheet.name).with_name("search_params.parquet")
    if sheet.file_name != "psms.parquet" or not path.is_file():
        return set()
    searched = Sheet.of_parquet(str(path), path).batches({"names": ["variable_modifications"]})
    names = [name for rows in searched for name in rows.lists("names").flatten().to_pylist()]
    parts = [found for name in names if (found := re.fullmatch(r"(.+) \(([A-Z]+)\)", name))]
    return {residue for found in parts if is_phosphate_or_decoy(found[1]) for residue in found[2]}


class _Fields(dict[str, pa.Array]):
    def __missing__(self, name: str) -> NoReturn:
        raise pa.ArrowKeyError(f"a list of records lacks the field {name!r}")


def _records(lists: pa.Array | None) -> tuple[Indexes, dict[str, pa.Array]]:
    """The owner of each struct in a column of lists, and their fields. Nothing for other types."""
    is_list = lists is not None and (
        pa.types.is_list(lists.type) or pa.types.is_large_list(lists.type)
    )
    if lists is None or not is_list or not pa.types.is_struct(lists.type.value_type):
        return np.zeros(0, np.int64), {}
    fields = _Fields(zip(lists.type.value_type.names, lists.flatten().flatten(), strict=True))
    return owners_in(lists), fields


def _field(fields: dict[str, pa.Array], *names: str) -> pa.Array | None:
    return next((fields[name] for name in names if name in fields), None)


def _named_values(rows: Rows, role: str) -> dict[str, pa.Array]:
    """A list of names and values in each row, as a column for each name."""
    owners, fields = _records(rows.columns.get(role))
    names = _field(fields, "score_name", "cv_name", "name")
    values = _field(fields, "score_value", "cv_value", "value")
    if names is None or values is None:
        return {}
    codes, distinct = encode(names)
    values, columns = values.cast(pa.string()), {}
    for code in np.argsort(-np.bincount(codes), kind="stable")[:MAX_SCORES]:
        places = np.full(len(rows), -1)
        places[owners[codes == code]] = np.flatnonzero(codes == code)
        columns[str(distinct[code].as_py())] = values.take(pa.array(places, mask=places < 0))
    return columns


def _main_scores(rows: Rows, draft: Draft) -> dict[str, Floats]:
    """OpenMS names its main score in each row, and says which way is better."""
    codes, kinds = encode(rows.text("score_type"))
    values = rows.numbers("score")
    scores = {
        kind: np.where(codes == code, values, np.nan)
        for code, kind in enumerate(kinds.to_pylist())
        if kind
    }
    if len(scores) == 1 and "is_higher_better" in rows:
        (name,) = scores
        if not is_q_value(name) and is_about_match(name):
            draft.ranking = Ranking(name, 1 if rows.flags("is_higher_better")[0] else -1)
    return scores


def _is_phosphate(fields: dict[str, pa.Array], size: int) -> np.ndarray:
    found = np.zeros(size, bool)
    for key in ("name", "modification_name", "accession"):
        if key in fields:
            names = each_distinct(as_text(fields[key]), lambda name: proforma_name(name, "S"))
            found |= flags_of(pc.equal(names, PHOSPHO))
    return found


def _positions(cells: pa.Array) -> Indexes:
    """`5`, or `S.5`."""
    if not pa.types.is_integer(cells.type):
        cells = as_text(pc.replace_substring_regex(cells.cast(pa.string()), r"\D", ""))
    return np.nan_to_num(numbers_of(cells)).clip(0, 2**20).astype(np.int64)


def _with_site_scores(peptides: Peptides, rows: Rows) -> tuple[Peptides, Floats]:
    rates = np.full(len(rows), np.nan)
    details = rows.columns.get("details")
    if details is not None and details.null_count < len(details) and not _records(details)[1]:
        # The first layout kept mzTab's text.
        text = pc.binary_join(details.cast(pa.list_(pa.string())), ",")
        listed, rates = with_modifications(Peptides(peptides.sequences, rows.fail), text)
        known = listed.probabilities[~np.isnan(listed.probabilities.values)]
        peptides = replace(
            peptides.localized(known), scores=listed.scores, are_ascores=listed.are_ascores
        )

    owners, modifications = _records(rows.columns.get("modifications"))
    parents, places = _records(_field(modifications, "positions", "fields"))
    cells = _field(places, "scores", "localization_probability")
    if cells is not None:
        is_phosphate = _is_phosphate(modifications, len(owners))[parents]
        at, scores = _records(cells)
        if scores:
            terms, values = (
                scores["score_name"],
                numbers_of(scores["score_value"].cast(pa.string())),
            )
        elif pa.types.is_floating(cells.type):
            # OpenMS has a bare number here, which may be any localizer's score.
            title = "localization_probability" if "localization_probability" in places else "score"
            at, terms = np.arange(len(cells)), pa.repeat(title, len(cells))
            values = numbers_of(cells.cast(pa.string()))
        else:
            terms, values = pa.array([], pa.string()), np.zeros(0)
        given = SiteValues(owners[parents][at], _positions(places["position"])[at], values)
        given, terms = given[is_phosphate[at]], terms.filter(is_phosphate[at])
        probabilities, peptides, named_rates = with_site_terms(peptides, given, terms)
        rates = first_given([rates, named_rates], len(rows))
        given = checked_fractions(peptides, replace(given, values=probabilities), False)
        peptides = peptides.localized(given)

    owners, candidates = _records(rows.columns.get("candidates"))
    if candidates:
        values = numbers_of(candidates["probability"].cast(pa.string()))
        given = SiteValues(owners, _positions(candidates["position"]), values)
        given = given[_is_phosphate(candidates, len(owners))]
        peptides = peptides.localized(checked_fractions(peptides, given, False))
    return peptides, rates


def _spectra(rows: Rows) -> pa.Array:
    cells = rows.columns.get("spectrum")
    if cells is not None and pa.types.is_nested(cells.type):
        return as_text(pc.binary_join(cells.cast(pa.list_(pa.string())), ","))
    return rows.text("spectrum")


def _proteins(rows: Rows) -> pa.Array:
    owners, fields = _records(rows.columns.get("proteins"))
    if not fields:
        return rows.lists("proteins")
    return tidy_lists(list_array(owners, fields["accession"], len(rows)))


_KEYS = {"referencefilename", "runfilename", "additionalscores", "psmmetavalues"}

PSMS = Format(lambda keys: "peptidoform" in keys and bool(keys & _KEYS), read)
