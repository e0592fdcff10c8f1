"""Proteins with known sites: what training and evaluation take, whatever file they came from."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lmphos.errors import InputError
from lmphos.proteins.protein import Protein
from lmphos.proteins.sites import SITE_RESIDUES, SiteLayout

SPLITS = ("train", "validation", "test")
_HELD_OUT_SHARE = 0.1  # for each of validation and test
_KIN_FLANK = 6
_KIN_LEAST_LETTERS = 7  # poorer windows, such as RS repeats, are shared by unrelated proteins


@dataclass(frozen=True)
class LabelledProtein:
    """`targets` has one value for each S, T and Y, in order: 1, 0, or NaN for neither class."""

    protein: Protein
    targets: NDArray[np.float32]
    confident: NDArray[np.float32] | None = None  # the same, for the sites with stronger evidence
    split: str | None = None
    cluster: str | None = None
    remote: bool = False

    @property
    def sequence(self) -> str:
        return self.protein.sequence


@dataclass(frozen=True)
class Labels:
    """Only proteins with a site. One with none may never have been seen, so it teaches nothing."""

    proteins: list[LabelledProtein]
    origin: dict[str, Any]  # the file's name and hash, and counts of what was left out
    has_own_split: bool
    is_merged_sites: bool = False
    held_out: frozenset[str] = field(default=frozenset(), repr=False)  # sequences, sites or none

    def split(self, name: str) -> list[LabelledProtein]:
        return [protein for protein in self.proteins if name in ("all", protein.split)]


def site_targets(
    protein: Protein,
    sites: Collection[int],
    labelled: str = SITE_RESIDUES,
    ignore: Collection[int] = (),
) -> NDArray[np.float32]:
    """A site off an S, T or Y is an error: the positions are then likely all wrong."""
    sequence = protein.sequence
    for position in sites:
        found = sequence[position - 1] if 1 <= position <= len(sequence) else "outside the sequence"
        if found not in tuple(SITE_RESIDUES):
            raise InputError(
                f"position {position} of {protein.name} is {found}, not S, T or Y: positions "
                "count from 1, and must be those of this sequence"
            )
    layout = SiteLayout.of([sequence])
    positions = layout.positions
    targets = np.zeros(len(positions), np.float32)
    targets[np.isin(positions, list(ignore))] = np.nan
    targets[np.isin(positions, list(sites))] = 1
    targets[~np.isin(layout.residues, list(labelled.encode()))] = np.nan
    return targets


def joined_targets(proteins: Sequence[LabelledProtein]) -> tuple[NDArray[np.float32], SiteLayout]:
    layout = SiteLayout.of([protein.sequence for protein in proteins])
    return np.concatenate([protein.targets for protein in proteins]), layout


def labelled_groups(proteins: Sequence[LabelledProtein]) -> set[str]:
    """Which of "ST" and "Y" carry any label."""
    targets, layout = joined_targets(proteins)
    return {"Y" if code == ord("Y") else "ST" for code in np.unique(layout.residues[targets >= 0])}


def in_fixed_random_order(texts: Iterable[str]) -> list[str]:
    """A shuffle that depends on no seed, and on no order in the input."""
    return sorted(texts, key=lambda text: hashlib.sha256(text.encode()).digest())


def with_splits(proteins: Sequence[LabelledProtein]) -> list[LabelledProtein]:
    """Hold out a tenth for validation and a tenth for test, keeping each family on one side."""
    families = _families(proteins)
    members: dict[str, list[int]] = {}
    for index, family in enumerate(families):
        members.setdefault(family, []).append(index)
    wanted = max(1, round(len(proteins) * _HELD_OUT_SHARE))
    room = {"validation": wanted, "test": wanted}
    split_of = {}
    for family in in_fixed_random_order(members):
        size = len(members[family])
        split = next((name for name in room if room[name] > 0 and size <= 2 * wanted), "train")
        if split in room:
            room[split] -= size
        split_of[family] = split
    return [
        replace(p, split=split_of[family]) for p, family in zip(proteins, families, strict=True)
    ]


def _families(proteins: Sequence[LabelledProtein]) -> list[str]:
    """The given clusters; or else proteins joined by a 13-residue window that they share."""
    if all(protein.cluster for protein in proteins):
        return [str(protein.cluster) for protein in proteins]
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    layout = SiteLayout.of([protein.sequence for protein in proteins], _KIN_FLANK)
    windows = layout.windows(_KIN_FLANK)
    rich = np.count_nonzero(np.diff(np.sort(windows), axis=1), axis=1) + 1 >= _KIN_LEAST_LETTERS
    owners, keys = layout.owners[rich], windows[rich].view(f"S{windows.shape[1]}")[:, 0]
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    links = coo_array(
        (np.ones(len(owners)), (owners, owners[first][inverse])), (len(proteins),) * 2
    )
    components = connected_components(links, directed=False)[1]
    names: dict[int, str] = {}
    for component, protein in zip(components, proteins, strict=True):
        names[component] = min(names.get(component, protein.sequence), protein.sequence)
    return [names[component] for component in components]
