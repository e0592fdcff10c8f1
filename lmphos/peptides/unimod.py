"""The Unimod accessions of common modifications."""

_UNIMOD = {
    **{"Acetyl": 1, "Amidated": 2, "Carbamidomethyl": 4, "Carbamyl": 5, "Deamidated": 7},
    **{"Phospho": 21, "Dehydrated": 23, "Propionamide": 24, "Glu->pyro-Glu": 27},
    **{"Gln->pyro-Glu": 28, "Methyl": 34, "Oxidation": 35, "Dimethyl": 36, "Trimethyl": 37},
    **{"Methylthio": 39, "Sulfo": 40, "HexNAc": 43, "GG": 121, "GlyGly": 121, "Formyl": 122},
    **{"Label:13C(6)": 188, "iTRAQ4plex": 214, "Label:13C(6)15N(2)": 259},
    **{"Label:13C(6)15N(4)": 267, "Ammonia-loss": 385, "Label:2H(4)": 481, "iTRAQ8plex": 730},
    **{"TMT6plex": 737, "TMT": 739, "TMTpro": 2016},
    **{"Deamidation": 7, "Carbamidomethylation": 4, "TMT10plex": 737, "TMT16plex": 2016},
}
ACCESSIONS = {name.lower(): f"UNIMOD:{number}" for name, number in _UNIMOD.items()}
NAMES = {f"UNIMOD:{number}": name for name, number in reversed(_UNIMOD.items())}
