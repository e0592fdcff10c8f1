"""What a modification's name, accession or mass means, and above all whether it is a phosphate."""

import re
import unicodedata
from functools import lru_cache

PHOSPHO = "Phospho"

_PHOSPHATE_MASS, _SULFATE_MASS = 79.966331, 79.956815
_AVERAGE_PHOSPHATE_MASS = 79.9799
_PHOSPHATE_NAME = re.compile(
    r"""(?ix)
    (?:u:)?(?:p|ph|phos|phosp?ho|phosphate|phosphoryl(?:ation|ated(?:\ residue)?)?)
        (?:[\ _-]?(?:\([A-Z,/\ ]+\)|\[[A-Z]+\]|(?:of\ |on\ )?[STY]{1,3}))?
    | (?:common\ biological:)?phosphorylation\ on\ [A-Z]
    | (?:u|unimod):0*21
    | (?:m|mod):0*(?:46|47|48|696|1455)
    | (?:m:|r:)?o4?'?-phospho(?:rylated)?-?\ ?(?:l-)?(?:serine|threonine|tyrosine|residue)
    | (?:resid|r):AA003[789]
    | (?:formula:|\+)?(?:H1?\ ?O3\ ?P1?|H1?\ ?P1?\ ?O3|H(?:\(1\))?\ ?O\(3\)\ ?P(?:\(1\))?)
    """
)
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
_USUAL_SHIFTS = (
    *(-18.0106, -17.0265, 0.984, 4.0251, 6.0201, 8.0142, 10.0083, 14.0157, 15.9949, 28.0313),
    *(42.0106, 43.0058, 57.0215, _SULFATE_MASS, _PHOSPHATE_MASS, _AVERAGE_PHOSPHATE_MASS),
    *(114.0429, 144.1021, 229.1629, 304.2071),
)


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


def _is_phosphate(text: str, residue: str) -> bool:
    if mass := _MASS.fullmatch(text):
        return _name_of_mass(mass, residue) == PHOSPHO
    return bool(_PHOSPHATE_NAME.fullmatch(text))


def _name_of_mass(written: re.Match[str], residue: str) -> str:
    sign, whole, decimals = written.groups("")
    mass = float(f"{sign}{whole}.{decimals}")
    if not sign and residue in RESIDUE_MASSES:
        shift = mass - RESIDUE_MASSES[residue]
        slack = max(10.0 ** -len(decimals.rstrip("0")) * 0.6, 0.011)
        is_whole = _is_usual(shift, slack)
        # TPP writes whole masses with no decimals.
        if not decimals:
            is_whole |= shift > 0 and not _is_usual(mass, slack)
        if is_whole and not (decimals and _is_usual(mass, slack)):
            mass = shift
    return _name_of_shift(mass, decimals, residue)


def _is_usual(shift: float, slack: float) -> bool:
    return any(abs(shift - usual) <= slack for usual in _USUAL_SHIFTS)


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
