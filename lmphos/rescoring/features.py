"""A file's features by name, and the matrix that the learner takes."""

from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lmphos.columns.arrays import Flags, Floats, encode, numbers_of
from lmphos.errors import InputError

MAX_FEATURES = 500
OWN_PREFIX = "lmphos_"
_LEAK_MARGIN = 0.1


def engine_features(psms: pa.Table) -> dict[str, Floats]:
    """The `features` column, with NaN where a row lacks one."""
    entries = psms["features"].cast(
        pa.list_(pa.struct([("key", pa.string()), ("value", pa.float64())]))
    )
    pairs, owners = pc.list_flatten(entries), pc.list_parent_indices(entries).to_numpy()
    codes, names = encode(pc.struct_field(pairs, "key"))
    if len(names) > MAX_FEATURES:
        raise InputError(
            f"{psms['source'][0]}: {len(names):,} features are over the limit of {MAX_FEATURES}"
        )
    matrix = np.full((len(names), len(psms)), np.nan)
    matrix[codes, owners] = numbers_of(pc.struct_field(pairs, "value"))
    columns = zip(names.to_pylist(), matrix, strict=True)
    # A pin that lmphos wrote holds its features already, and they must not count twice.
    return {name: values for name, values in columns if not name.startswith(OWN_PREFIX)}


def leaking(features: Mapping[str, Floats], score: Floats, is_decoy: Flags) -> list[str]:
    """The features that know a match's label, rather than its spectrum.

    Below the decoys' median score nearly all targets are wrong, so a fair feature cannot tell them
    from decoys, beyond what their excess over the decoys explains.
    """
    low = score <= np.median(score[is_decoy])
    decoy = is_decoy[low]
    n_decoys, n_targets = decoy.sum(), (~decoy).sum()
    if not n_targets:
        return []
    may_be_right = max(1 - n_decoys / n_targets, 0)
    noise = np.sqrt((1 / n_decoys + 1 / n_targets) / 12)
    found = []
    for name, values in features.items():
        ranks = _ranks(np.nan_to_num(values[low], nan=-np.inf))
        auc = 0.5 + ranks[~decoy].mean() - ranks[decoy].mean()
        if abs(auc - 0.5) > min(may_be_right / 2 + _LEAK_MARGIN + 3 * noise, 0.48):
            found.append(name)
    return found


def design_matrix(features: Iterable[Floats], as_they_are: Iterable[Floats]) -> NDArray[np.float32]:
    """Standardized columns. A feature enters by its ranks, so its scale and outliers do no harm.

    Its square enters too, since a mass error is bad on either side.
    """
    from scipy.special import ndtri

    columns: list[NDArray[np.floating]] = list(as_they_are)
    for values in features:
        known = ~np.isnan(values)
        normal = np.zeros(len(values), np.float32)
        normal[known] = ndtri(_ranks(values[known]))
        is_graded = ((normal > normal.min()) & (normal < normal.max())).any()
        columns += [normal, normal**2 * is_graded, known.astype(np.float32)]
    varied = [column for column in columns if np.ptp(column)]
    matrix = np.empty((len(columns[0]), len(varied)), np.float32)
    for number, column in enumerate(varied):
        matrix[:, number] = (column - column.mean()) / column.std()
    return matrix


def _ranks(values: Floats) -> Floats:
    """Between 0 and 1; equal values share their mean rank."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[codes] / len(values)
