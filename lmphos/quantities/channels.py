"""The channels of a run: reporter ions and isotopic labels, under each tool's names for them."""

import re
from collections.abc import Sequence

LIGHT, MEDIUM, HEAVY = LABELS = ("L", "M", "H")

_PREFIX = r"(?:channel|abundance|silac|dimethyl|(?:tmt(?:pro)?|itraq)(?:\d+plex)?|reagent|label)*"
_TMT = ["126", *(f"{mass}{isotope}" for mass in range(127, 135) for isotope in "NC"), "135N"]
# By their number of channels, in the order of mass, which is that of every tool's columns.
_KITS = [
    ["114", "115", "116", "117"],
    ["113", "114", "115", "116", "117", "118", "119", "121"],
    *(_TMT[:size] for size in (10, 11, 16, 18)),
    ["126", "127N", "128C", "129N", "130C", "131N"],
    ["126", "127C"],
]
_TAGS = {tag for kit in _KITS for tag in kit}


def channel_key(name: str | None) -> str | None:
    """`TMT127N` and `127n` have one key, as have `SILAC heavy` and `H`. No label has none."""
    named = re.search(r"(?i)\bNT=([^;]*)", name or "")  # as SDRF may write a term
    word = re.sub(r"[\W_]+", "", named[1] if named else name or "").lower()
    if word in ("", "lfq", "labelfree", "labelfreesample", "nolabel", "unlabeledsample", "na"):
        return None
    # `SILAC heavy R:13C(6)` is a label, and `light_rep1` a sample.
    word = re.sub(r"^(silac(?:light|medium|heavy)).*", r"\1", word)
    tool_free = re.fullmatch(_PREFIX + r"(\d{1,3}[nc]?d?|[lmh]|light|medium|heavy)", word)
    if tool_free is None:
        return name
    key = tool_free[1].upper()
    return key[0] if key[0] in LABELS else {"126C": "126", "126N": "126"}.get(key, key)


def matched_channels(own: Sequence[str], named: Sequence[str]) -> dict[str, str]:
    """For a run's channels, in the file's order, those that a design names. All are keys."""
    if all(re.fullmatch(r"\d+[NC]?D?", name) for name in own):  # a long table has them in any order
        own = sorted(own, key=lambda name: (int(name.rstrip("NCD")), "C" in name, "D" in name))
    folded = {name.casefold(): name for name in named}
    direct = {name: folded[name.casefold()] for name in own if name.casefold() in folded}
    if all(name.isdecimal() and int(name) < 100 for name in named):
        # One side may count from 0 and the other from 1, which only a whole list shows.
        ranked = sorted(named, key=int)
        is_whole = len(own) == len(ranked) == int(ranked[-1]) - int(ranked[0]) + 1
        return dict(zip(own, ranked, strict=True)) if is_whole else direct
    for kit in (kit for kit in _KITS if len(kit) == len(own)):
        places, own_places = ([_place(name, kit) for name in names] for names in (named, own))
        if None not in places and len(set(places)) == len(places):
            by_place = dict(zip(places, named, strict=True))
            order = range(len(own)) if _TAGS.isdisjoint(own) and None in own_places else own_places
            return {n: by_place[at] for n, at in zip(own, order, strict=True) if at in by_place}
    return direct


def _place(name: str, kit: list[str]) -> int | None:
    """`131` is `131N`, and in a kit with one tag of that mass `127` is enough."""
    fitting = [n for n, tag in enumerate(kit) if name in (tag, tag[:3])]
    return fitting[0] if len(fitting) == 1 or (fitting and name == "131") else None
