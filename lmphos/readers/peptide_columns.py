"""The PSM table's columns that come from a batch of modified peptides."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from lmphos.columns.arrays import Flags, nullable
from lmphos.columns.ragged import any_item, list_array
from lmphos.peptides.brackets import owners_of
from lmphos.peptides.modifications import may_hide_phosphate
from lmphos.peptides.modified import (
    ANYWHERE,
    EXCESS,
    MAX_MODIFICATIONS,
    MAX_PEPTIDE_RESIDUES,
    Marks,
    Peptides,
    SiteValues,
    sort_items,
)
from lmphos.peptides.proforma import write_proforma
from lmphos.proteins.sites import IS_SITE, SITE_RESIDUES, byte_table
from lmphos.schemas.psms import CANDIDATE

_ROUNDING = 0.02  # by how much rounded probabilities may miss their sum
_KINDS = pa.array([None, "alternatives", "score", "ascore", "probability", "placement"])
# Those that hold a phosphate in nature, and alanine, the usual decoy. On any other, unless the
# search allowed it, the tag may be meant for the next residue, as in `AL(p)SK`.
_ACCEPTORS = "STYHKRDECA"


@dataclass(frozen=True)
class PeptideColumns:
    columns: dict[str, pa.Array]
    other_residues: set[str]  # besides S, T and Y: those that these rows show to be allowed
    # For each row
    has_phosphate_elsewhere: Flags
    is_not_understood: Flags  # a modification of it might be a phosphate
    example: str | None  # of such a modification

    @classmethod
    def of(cls, peptides: Peptides, allowed: set[str]) -> "PeptideColumns":
        """`allowed` has the residues for which the file declares a phosphate."""
        peptides = _tidied(peptides.with_sums_split())
        marks, listed, size = peptides.marks, peptides.probabilities, len(peptides)
        residues = peptides.residues(marks.rows, marks.positions)
        is_on_site = IS_SITE[residues] | (marks.positions == ANYWHERE)
        is_elsewhere = peptides.is_phosphate_mark & ~is_on_site

        allowed = allowed | peptides.named_residues
        listed_residues = peptides.residues(listed.rows, listed.positions)
        allowed |= set(map(chr, np.flatnonzero(np.bincount(listed_residues))))
        is_stray = is_elsewhere & (marks.labels == 0)
        is_stray &= ~byte_table("".join(filter(str.isupper, {*allowed, *_ACCEPTORS})))[residues]
        allowed |= set(map(chr, np.unique(residues[is_elsewhere & ~is_stray])))

        is_first = (marks.positions >= 0) & (marks.positions <= 1)
        is_on_site |= is_first & peptides.is_site(marks.rows, np.ones_like(marks.rows))
        is_doubtful = is_stray | _may_hide_phosphates(peptides, is_on_site, is_first)
        columns = {"peptide": peptides.sequences, "peptidoform": write_proforma(peptides)}
        return cls(
            columns | _candidates(peptides),
            set(filter(str.isupper, allowed)) - set(SITE_RESIDUES),
            any_item(marks.rows, is_elsewhere, size),
            any_item(marks.rows, is_doubtful, size),
            _describe(peptides, marks[is_doubtful]),
        )


def _may_hide_phosphates(peptides: Peptides, is_on_site: Flags, is_first: Flags) -> Flags:
    marks = peptides.marks
    verdicts = np.zeros((len(peptides.names), 2, 2), bool)
    for label, name in enumerate(peptides.names[1:], start=1):
        verdicts[label] = [
            [may_hide_phosphate(name, on_site, first) for first in (False, True)]
            for on_site in (False, True)
        ]
    # An N-terminus has labels of many names, so there only a mass is suspect.
    is_mass = np.array([name[:1] in "+-" for name in peptides.names])[marks.labels]
    is_on_site = is_on_site & (is_mass | (marks.positions > 0))
    return verdicts[marks.labels, is_on_site.view(np.uint8), is_first.view(np.uint8)]


def _describe(peptides: Peptides, marks: Marks) -> str | None:
    if not len(marks.rows):
        return None
    name, peptide = peptides.names[marks.labels[0]], peptides.sequences[marks.rows[0]].as_py()
    return f"[{name[:40]}] at position {marks.positions[0]} of {peptide[:60]}"


def _tidied(peptides: Peptides) -> Peptides:
    """Within the limits, and with each mark once and in order."""
    lengths, marks = peptides.lengths, peptides.marks
    if (lengths > MAX_PEPTIDE_RESIDUES).any():
        peptides.fail(int(lengths.argmax()), f"a peptide is over {MAX_PEPTIDE_RESIDUES:,} residues")
    if (n_marks := np.bincount(marks.rows, minlength=1)).max() > MAX_MODIFICATIONS:
        cause = f"a peptide has over {MAX_MODIFICATIONS:,} modifications"
        peptides.fail(int(n_marks.argmax()), cause)
    order, is_new = sort_items(marks.rows, marks.positions, marks.labels)
    is_new |= marks.positions[order] == ANYWHERE
    return replace(peptides, marks=marks[order[is_new]])


def _candidates(peptides: Peptides) -> dict[str, pa.Array]:
    text, offsets = peptides.text_and_offsets
    size, phosphates = len(peptides), peptides.phosphates()
    places = np.flatnonzero(np.logical_or.reduce([text == code for code in SITE_RESIDUES.encode()]))
    rows = owners_of(places, offsets)
    slots = np.zeros(len(text), np.int32)
    slots[places] = np.arange(len(places))

    def slots_of(given: Marks | SiteValues) -> tuple[np.ndarray, Flags]:
        is_site = peptides.is_site(given.rows, given.positions)
        return slots[peptides.index(given.rows, given.positions)[is_site]], is_site

    assigned, is_listed = np.zeros((2, len(places)), bool)
    assigned[slots_of(phosphates)[0]] = True
    probability, score = np.full((2, len(places)), np.nan)
    at, is_site = slots_of(peptides.scores)
    score[at] = peptides.scores.values[is_site]
    at, is_site = slots_of(peptides.probabilities)
    probability[at], is_listed[at] = peptides.probabilities.values[is_site], True

    # Numbers that add up to more than the phosphates are not those of single sites.
    n_anywhere = np.bincount(peptides.marks.rows[peptides.is_phosphate_mark], minlength=size)
    is_excessive = np.bincount(rows, np.nan_to_num(probability), size) > n_anywhere + EXCESS
    if is_excessive.any():
        probability[is_excessive[rows]], is_listed[is_excessive[rows]] = np.nan, False
    is_placement = np.zeros(size, bool)
    if (confidence := peptides.placement_confidence) is not None:
        is_placement = ~np.isnan(confidence) & ~any_item(rows, is_listed, size)
        is_due = assigned & is_placement[rows]
        probability[is_due] = confidence[rows[is_due]]

    n_placed = np.bincount(rows[assigned], minlength=size)
    counts = np.bincount(phosphates.rows, minlength=size)
    counts = np.minimum(counts, np.bincount(rows, minlength=size))
    has_number = ~np.isnan(probability)
    explained = np.bincount(rows, np.where(has_number, probability, assigned), size)
    has_list = any_item(rows, is_listed, size)
    names_places = any_item(rows, is_listed & ~has_number, size)
    is_complete = names_places | (has_list & (explained >= counts - _ROUNDING))
    is_complete &= np.bincount(rows[assigned | is_listed], minlength=size) >= counts
    is_kept = (counts > 0)[rows] & (assigned | is_listed | ~is_complete[rows])
    # A phosphate that was put on H may still be on the T beside it.
    is_kept |= has_number & ((n_anywhere > 0) & (explained > 0))[rows]

    kinds = np.select(
        [
            ~any_item(rows, is_kept, size),
            counts > n_placed,
            is_placement,
            any_item(rows, has_number, size),
            any_item(rows, ~np.isnan(score), size),
        ],
        [0, 1, 5, 4, 3 if peptides.are_ascores else 2],
    )
    kept = np.flatnonzero(is_kept)
    parts = [
        pa.array((places[kept] - offsets[rows[kept]] + 1).astype(np.int32)),
        nullable(np.minimum(probability[kept], 1.0)),
        pa.array(assigned[kept]),
        nullable(score[kept]),
    ]
    candidates = pa.StructArray.from_arrays(parts, fields=list(CANDIDATE))
    return {
        "n_phosphates": pa.array(counts.astype(np.int32)),
        "candidates": list_array(rows[kept], candidates, size),
        "localization_kind": _KINDS.take(kinds),
    }
