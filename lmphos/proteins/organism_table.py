"""The branch of life that a taxon id, a species name or a UniProt species code belongs to.

`organisms.npz` is derived from the NCBI Taxonomy of September 2024 by
tools/build_organism_table.py. A virus is listed under its host's group, where NCBI gives one.
"""

import re
from enum import IntEnum
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

TABLE_FILE = Path(__file__).with_name("organisms.npz")


class Group(IntEnum):
    ANIMAL = 1
    PLANT = 2  # land plants and green algae
    FUNGUS = 3
    BACTERIUM = 4
    ARCHAEON = 5
    PROTIST = 6  # every other eukaryote
    VIRUS = 7  # of a host that is unknown, or in none of the first three groups
    UNLISTED = 8


_CODES = {
    Group.ANIMAL: """
        HUMAN MOUSE RAT BOVIN PIG SHEEP CAPHI HORSE RABIT CANLF FELCA CAVPO CRIGR MESAU MACMU
        MACFA CHLSB CHLAE PANTR PONAB GORGO CALJA MUSPF MONDO CHICK TAEGU XENLA XENTR DANRE ORYLA
        ONCMY SALSA TAKRU DROME DROPS ANOGA AEDAE APIME BOMMO SPOFR TRINI TRICA CAEEL CAEBR BRUMA
        SCHMA CIOIN STRPU NEMVE APLCA""",
    Group.PLANT: """
        ARATH ARALL ORYSJ ORYSI ORYSA MAIZE WHEAT HORVU HORVV SORBI BRADI SETIT SOYBN MEDTR LOTJA
        PEA PHAVU CICAR ARAHY SOLLC SOLTU TOBAC NICBE NICAT CAPAN PETHY BRANA BRACM BRAOL GOSHI
        POPTR VITVI MALDO PRUPE CITSI CUCSA SPIOL BETVU HELAN RICCO MANES THECC EUCGR MUSAM PICSI
        PHYPA MARPO SELML CHLRE VOLCA OSTTA CHLVA""",
    Group.FUNGUS: """
        YEAST YEASX YEAS7 SCHPO SCHJY CANAL CANAX CANGA KLULA YARLI PICPA KOMPG DEBHA NEUCR EMENI
        ASPFU ASPNG ASPNC ASPOR ASPFN MAGO7 PYRO7 GIBZE FUSOX HYPJE HYPJQ BOTFB CHATD CRYNJ CRYNH
        USTMA ENCCU""",
    Group.BACTERIUM: """
        ECOLI ECOLX ECO57 ECOL6 ECOBD SALTY SALTI SHIFL KLEPN YERPE VIBCH HAEIN PSEAE PSEPK ACIBA
        LEGPH NEIMB HELPY CAMJE CAUVC CAUVN RHIME AGRFC BACSU BACAN BACCR STAAU STAA8 STAAM STAAN
        STRPN STRR6 STRP1 LISMO LACLA ENTFA CLOD6 MYCTU MYCTO MYCBO MYCS2 MYCPN MYCGE CORGL STRCO
        SYNY3 SYNE7 NOSS1 THET8 THEMA DEIRA BACTN CHLTR BORBU TREPA AQUAE""",
    Group.ARCHAEON: "METJA METAC METTH HALSA HALVD SULSO SACS2 SULAC PYRFU PYRHO THEKO ARCFU",
    Group.PROTIST: """
        PLAF7 PLAFA PLABA PLAVS TOXGO TOXGV TOXGG CRYPV TRYB2 TRYBB TRYCC TRYCR LEIMA LEIIN LEIDO
        DICDI ENTHI GIAIC TRIVA TETTS TETTH PARTE PHYIT PHATC THAPS EMIHU CYAM1 EUGGR""",
}
GROUP_OF_CODE = {code: group for group, codes in _CODES.items() for code in codes.split()}

_VIRUS = re.compile(r"vir(?:us|oid|idae|ales)\b|\b(?:bacterio|pro)?phage\b")
# These are often named after their hosts.
_BACTERIUM = re.compile(r"\b(?:phytoplasma|(?:endo)?bacterium|endosymbiont)\b")


def plain_name(name: str) -> str:
    """Lower case, without the strain or the marks of a provisional name."""
    words = re.sub(r"[\[\]'\"]", "", name.partition("(")[0]).replace("_", " ").lower().split()
    return " ".join(word for word in words if word not in ("candidatus", "x"))


@lru_cache(maxsize=1024)
def group_of_name(name: str) -> Group:
    plain = plain_name(name)
    if _VIRUS.search(plain):
        # By its whole name only: the Bombyx in a virus's name is not its genus.
        return _named(plain) or Group.VIRUS
    if _BACTERIUM.search(plain):
        return Group.BACTERIUM
    words = plain.split()
    return (
        _named(" ".join(words[:2]))
        or _named("".join(words[:1]))
        or GROUP_OF_CODE.get(plain.upper(), Group.UNLISTED)
    )


def group_of_taxon(taxon: int) -> Group:
    groups = _column("by_id")
    return Group(groups[taxon]) if taxon < len(groups) and groups[taxon] else Group.UNLISTED


def _named(name: str) -> Group | None:
    # A search of the text is quicker than a dictionary of it, for the few names of one FASTA.
    rows, key = _column("by_name"), f"\n{name}\t".encode(errors="replace")
    found = rows.find(key)
    return Group(int(chr(rows[found + len(key)]))) if found >= 0 else None


@cache
def _column(name: str) -> bytes:
    with np.load(TABLE_FILE) as table:
        return table[name].tobytes()
