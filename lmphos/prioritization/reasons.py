"""Why a site ranks where it does, in plain words."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.frames import group
from lmphos.peptides.digestion import PROTEASES
from lmphos.prioritization.protein_sites import ProteinSites
from lmphos.prioritization.targets import LONGEST, SHORTEST, Targets
from lmphos.schemas.sites import MS_STATUSES

_NEARBY = 20
_STATUS_WORDS = {
    "localized": "localized by MS",
    "ambiguous": "seen by MS, but not localized with confidence",
    "unscored": "assigned by the search, with no localization score",
    "covered": "covered by peptides with no phosphate here",
    "uncovered": "in no identified peptide",
}


def reasons(rows: pa.Table, sites: ProteinSites, targets: Targets) -> pa.DictionaryArray:
    """For the `rows` that `sites` was made from."""
    layout, site = sites.layout, sites.site
    status = np.full(len(rows), -1)
    if "ms_status" in rows.column_names:
        status = pc.index_in(rows["ms_status"], pa.array(MS_STATUSES)).fill_null(-1).to_numpy()
    nearest = sites.nearest_observed[site]
    distance = abs(layout.offsets[nearest] - layout.offsets[site])
    distance[(nearest < 0) | (distance > _NEARBY)] = 0
    is_near = distance > 0
    clauses: list[tuple[Callable[..., str | None], list[np.ndarray]]] = [
        (_predicted, [np.rint(sites.probability[site] * 100)]),
        (_status, [status + 1]),
        (
            _neighbour,
            [distance, layout.residues[nearest] * is_near, layout.positions[nearest] * is_near],
        ),
        (_protein, [np.rint(sites.in_protein(sites.observed)[site])]),
        (_peptide, [targets.protease[site] + 1, (targets.ends - targets.starts)[site]]),
    ]
    phrases = [_phrases(phrase, numbers) for phrase, numbers in clauses]
    codes, first = group(*(numbers for _, numbers in phrases))
    clauses_of_each = (texts.take(numbers[first]) for texts, numbers in phrases)
    distinct = pc.binary_join_element_wise(*clauses_of_each, "; ", null_handling="skip")
    return pa.DictionaryArray.from_arrays(codes.astype(np.int32), distinct)


def _phrases(
    phrase: Callable[..., str | None], numbers: list[np.ndarray]
) -> tuple[pa.Array, np.ndarray]:
    """The phrase for each distinct combination of the numbers, and each row's combination."""
    columns = [column.astype(np.int64) for column in numbers]
    codes, first = group(*columns)
    texts = map(phrase, *(column[first].tolist() for column in columns))
    return pa.array(texts, pa.string()), codes


def _predicted(percent: int) -> str:
    return f"Predicted probability {percent / 100:.2f}"


def _status(number: int) -> str | None:
    return _STATUS_WORDS[MS_STATUSES[number - 1]] if number else None


def _neighbour(distance: int, residue: int, position: int) -> str | None:
    if not distance:
        return None
    where = "next to" if distance == 1 else f"{distance} residues from"
    return f"{where} the observed {chr(residue)}{position}"


def _protein(count: int) -> str | None:
    return f"{count} other site{'s' * (count > 1)} observed in the protein" if count else None


def _peptide(protease: int, length: int) -> str:
    if not protease:
        return f"no protease gives a peptide of {SHORTEST} to {LONGEST} known residues"
    return f"{PROTEASES[protease - 1].name} gives a peptide of {length} residues"
