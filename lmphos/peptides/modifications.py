"""What a modification's name, accession or mass means, and above all whether it is a phosphate."""

import math
import re
import unicodedata
from functools import lru_cache

import numpy as np

from lmphos.columns.arrays import Flags, Floats

PHOSPHO = "Phospho"

_PHOSPHATE_MASS, _SULFATE_MASS = 79.966331, 79.956815
_AVERAGE_PHOSPHATE_MASS = 79.9799
_PHOSPHATE_NAME = re.compile(
    r"""(?ix)
    (?:u:)?(?:p|ph|phos|phosp?ho|phosphate|phosphoryl(?:ation|ated(?:\ residue)?)?)
        (?:[\ _-]?(?:\([A-Z,/\ ]+\)|\[[A-Z]+\]|@[A-Z]+|(?:of\ |on\ )?[STY]{1,3}))?
    | (?:p|phospho)[\ -]?(?:ser|thr|tyr|serine|threonine|tyrosine)
    | (?:common\ biological:)?phosphorylation\ on\ [A-Z]
    | (?:u|unimod):0*21
    | (?:m|mod):0*(?:46|47|48|696|1455)
    | (?:m:|r:)?o4?'?-phospho(?:rylated)?-?\ ?(?:l-)?(?:serine|threonine|tyrosine|residue)
    | (?:resid|r):AA003[789]
    | (?:formula:|\+)?(?:H1?\ ?O3\ ?P1?|H1?\ ?P1?\ ?O3|H(?:\(1\))?\ ?O\(3\)\ ?P(?:\(1\))?)
    """
)
# A localizer's decoy: a phosphate's mass on a residue that cannot hold one, to count its errors.
_DECOY_PHOSPHATE_NAME = re.compile(r"(?i)phospho.?decoy.*|unimod:99913")
# Names that say "phos" or sit on S, T or Y, and are known to be something else.
_OTHER_NAME = re.compile(
    r"""(?ix)
    (?:u|unimod|m|mod|resid|r|gno|g|xlmod|x):\D{0,3}0*[1-9]\w*$
    | (?:formula|glycan|info):
    | (?:[um]:|common\ \w+:|n-term\ |o-)?
      (?:acetyl|sulf|hex|dhex|glcnac|galnac|glyc|glu|gln|pyro.?(?:glu|carb)|fuc|pent|xyl|neu[ag]c
      |tmt|itraq|mtraq|label|silac|icpl|(?:mono|di|tri)?(?:m?ethyl|oxid|iodo|bromo|chloro)|nitr
      |dehydr|didehydro|deamid|deoxy|amid|amino|ammonia|water|carbam|carbox|formyl|propion|succin
      |palmit|myrist|octano|biotin|cation|sodium|adp|ampyl|gg$|ubiq|met-loss|quinone|xlink|dtt
      |thiophos|phospho(?:pantethein|hex|ribosyl|adenosine|uridine|guanosine|cytidine|glucono))
    """
)
_LISTED_RESIDUES = re.compile(r"(?:[(\[@])([A-Z,/ ]+)[)\]]?$")
_MASS = re.compile(r"(?i)(?:obs:|u:|m:)?([+-]?)(\d{1,6})(?:[.,](\d*))?")
_SITE_SUFFIX = re.compile(r" \((?:[A-Z]{1,26}|[^()]{0,20}(?i:term)[^()]{0,20})\)$")
_SHORT_NAMES = {"ox": "Oxidation", "ac": "Acetyl", "de": "Deamidated", "cam": "Carbamidomethyl"}

# Monoisotopic. `n` and `c` are the hydrogen and hydroxyl at the termini.
RESIDUE_MASSES = {
    **{"G": 57.02146, "A": 71.03711, "S": 87.03203, "P": 97.05276, "V": 99.06841},
    **{"T": 101.04768, "C": 103.00918, "L": 113.08406, "I": 113.08406, "N": 114.04293},
    **{"D": 115.02694, "Q": 128.05858, "K": 128.09496, "E": 129.04259, "M": 131.04048},
    **{"H": 137.05891, "F": 147.06841, "U": 150.95364, "R": 156.10111, "Y": 163.06333},
    **{"W": 186.07931, "O": 237.14773, "n": 1.00783, "c": 17.00274},
}
# They tell a mass shift from a modified residue's whole mass, where no sign does.
_USUAL_SHIFTS: tuple[float, ...] = (
    *(-18.0106, -17.0265, 0.984, 4.0251, 6.0201, 8.0142, 10.0083, 14.0157, 15.9949, 28.0313),
    *(42.0106, 43.0058, 57.0215, _SULFATE_MASS, _PHOSPHATE_MASS, _AVERAGE_PHOSPHATE_MASS),
    *(114.0429, 144.1021, 229.1629, 304.2071),
)

# Labels of the N-terminus, which an engine may add to a phosphate on the first residue: acetyl,
# carbamyl, formyl, dimethyl, mTRAQ, iTRAQ and TMT, in their plexes.
_LABELS = (
    *(42.010565, 43.005814, 27.994915, 28.0313, 32.056407, 34.063117, 36.07567, 140.094963),
    *(144.102063, 148.109162, 224.152478, 225.155833, 229.162932, 295.189592, 304.207146),
    *(304.20536, 313.231019),
)
_SUGARS = (162.052824, 203.079373, 146.057909, 365.132196, 406.158745)


@lru_cache(maxsize=65_536)
def proforma_name(written: str, residue: str) -> str:
    """`Phospho` for every spelling of a phosphate; anything else as ProForma writes it."""
    # With a no-break space, `Phospho (STY)` would pass for some other modification.
    text = " ".join(unicodedata.normalize("NFKC", written).split())
    if mass := _MASS.fullmatch(text):
        return _name_of_mass(mass, residue)
    if any(_is_phosphate(part.strip(), residue) for part in text.split("|")[:2]):
        return PHOSPHO
    text = _SITE_SUFFIX.sub("", text)
    return _SHORT_NAMES.get(text) or re.sub(r"(?i)^unimod:", "UNIMOD:", text)


@lru_cache(maxsize=65_536)
def whole_mass_name(written: str, residue: str) -> str:
    """The name for a modified residue's whole mass, as pepXML gives it."""
    mass = _MASS.fullmatch(written.strip())
    if mass is None:
        return written
    whole = float(f"{mass[2]}.{mass[3] or ''}")
    return _name_of_shift(whole - RESIDUE_MASSES.get(residue, 0), mass[3] or "", residue)


def is_decoy_phosphate(name: str) -> bool:
    return bool(_DECOY_PHOSPHATE_NAME.fullmatch(name))


def is_phosphate_or_decoy(written: str) -> bool:
    """For a modification that a search declares."""
    name = proforma_name(f"+{written}" if written[:1].isdigit() else written, "S")
    return name == PHOSPHO or is_decoy_phosphate(name)


def residues_named_in(written: str) -> set[str]:
    """`Phospho (STYH)` says where the search allowed a phosphate."""
    found = _LISTED_RESIDUES.search(written.strip())
    is_named = found and _PHOSPHATE_NAME.fullmatch(" ".join(written.split()))
    return set(filter(str.isalpha, found[1])) if found and is_named else set()


@lru_cache(maxsize=65_536)
def label_beside_phosphate(name: str) -> str | None:
    """For a mass shift that is the sum of an N-terminal label and a phosphate: the label's."""
    shift, slack = _shift_of(name)
    if _is_near(shift, _LABELS + _SUGARS, slack):
        return None
    label = min(_LABELS, key=lambda mass: abs(shift - _PHOSPHATE_MASS - mass))
    return f"{label:+.4f}" if abs(shift - _PHOSPHATE_MASS - label) <= slack else None


@lru_cache(maxsize=65_536)
def may_hide_phosphate(name: str, is_on_site: bool, is_first: bool) -> bool:
    """For a name from `proforma_name` that is not `Phospho`: whether it might still hold one.

    `is_on_site` is for S, T or Y, or no known place. On the first residue, `is_first`, a mass may
    include that of any label.
    """
    shift, slack = _shift_of(name)
    if math.isnan(shift):
        if is_decoy_phosphate(name):
            return False
        says_phosphate = re.search(r"(?i)[+,;&/]\s*phos|\bunimod:0*21\b", name)
        is_suspect = is_on_site or "phos" in name.lower()
        return bool(says_phosphate) or (is_suspect and not _OTHER_NAME.match(name))
    if not is_on_site or _is_near(shift, (_SULFATE_MASS, *_LABELS, *_SUGARS), slack):
        return False
    # An isotope's error, a heavy phosphate, or two of them
    is_close = -1.1 < shift - _PHOSPHATE_MASS < 6.1 or abs(shift - 2 * _PHOSPHATE_MASS) <= slack
    return is_close or bool(label_beside_phosphate(name)) or (is_first and shift > _PHOSPHATE_MASS)


def _shift_of(name: str) -> tuple[float, float]:
    """NaN unless the name is a mass; and how far its digits may be off."""
    mass = _MASS.fullmatch(name)
    return (
        (float(f"{mass[1]}{mass[2]}.{mass[3] or ''}"), _slack(mass[3])) if mass else (math.nan, 0)
    )


def _slack(decimals: str | None) -> float:
    return max(10.0 ** -len((decimals or "").rstrip("0")) * 0.6, 0.011)


def _is_phosphate(text: str, residue: str) -> bool:
    if mass := _MASS.fullmatch(text):
        return _name_of_mass(mass, residue) == PHOSPHO
    return bool(_PHOSPHATE_NAME.fullmatch(text))


def _name_of_mass(written: re.Match[str], residue: str) -> str:
    sign, whole, decimals = written.groups("")
    mass = float(f"{sign}{whole}.{decimals}")
    if not sign and residue in RESIDUE_MASSES:
        shift = mass - RESIDUE_MASSES[residue]
        slack = _slack(decimals)
        usual = _USUAL_SHIFTS
        if residue in "STYn":
            usual += tuple(label + _PHOSPHATE_MASS for label in _LABELS if decimals or label > 200)
        is_whole = _is_near(shift, usual, slack)
        # TPP writes whole masses with no decimals.
        if not decimals:
            is_whole |= shift > 0 and not _is_near(mass, usual, slack)
        if is_whole and not (decimals and _is_near(mass, usual, slack)):
            mass = shift
    return _name_of_shift(mass, decimals, residue)


def _is_near(shift: float, masses: tuple[float, ...], slack: float) -> bool:
    return any(abs(shift - mass) <= slack for mass in masses)


def _name_of_shift(shift: float, decimals: str, residue: str) -> str:
    n_digits = len(decimals.rstrip("0"))
    if n_digits < 2:
        is_phosphate = abs(shift - _PHOSPHATE_MASS) <= (0.1 if n_digits else 0.5)
    else:
        # 79.96 is a rounded sulfate or a shortened phosphate, and sulfate is sought on Y.
        is_shortened = n_digits == 2 and residue in "ST"
        least = 79.955 if is_shortened else (_PHOSPHATE_MASS + _SULFATE_MASS) / 2
        is_phosphate = least <= shift <= _AVERAGE_PHOSPHATE_MASS + 0.012
        # The whole mass of a phosphorylated residue, with average masses throughout.
        is_phosphate |= abs(shift - {"S": 80.026, "T": 80.037, "Y": 80.092}.get(residue, 0)) < 0.004
    return PHOSPHO if is_phosphate else f"{shift:+.{min(len(decimals), 6)}f}"


def is_mass_of_phosphates(differences: Floats) -> Flags:
    """Whether what an open search left unexplained is one to three phosphates."""
    counts = np.round(differences / _PHOSPHATE_MASS).clip(1, 3)
    return abs(differences - counts * _PHOSPHATE_MASS) < 0.02
