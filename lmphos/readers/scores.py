"""What an engine's score means, by its name, and which one ranks a file's matches."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from lmphos.columns.arrays import Flags, Floats, Indexes
from lmphos.files.sheet import column_key
from lmphos.searches.fdr import q_values
from lmphos.searches.psms import DEFAULT_FDR, TOOL_FDR

MAX_SCORES = 200  # kinds in one file; of more, the commonest are kept

_SAMPLE_ROWS = 100_000

# OpenMS names some scores by their PSI-MS accession alone.
_ACCESSIONS = {
    **{"1001491": "percolator q-value", "1001492": "percolator score", "1001493": "pep"},
    **{"1002354": "q-value", "1002054": "q-value", "1003115": "q-value", "1002257": "expect"},
    **{"1002052": "SpecEValue", "1002053": "EValue", "1002252": "xcorr", "1002049": "RawScore"},
    **{"1001171": "Mascot score", "1001172": "expect", "1001330": "expect", "1001328": "EValue"},
}
_NOT_OF_THE_MATCH = re.compile(
    r"luciphor|lucxor|phosphors|ptmrs|ptmprophet|(?<![a-z]{2})ascore|flr|locali[sz]|decoy|label"
    r"|^(?:site|gene|match)|protein(?!pilot|lynx|prospector)|^pg|prior$|posterior$"
)
_Q_VALUE = re.compile(
    r"q(?:val|values?|valuescore)$|fdr(?:score|level)?$|^(?:spectrum|psm|peptide|precursor)?q$"
    r"|falsediscoveryrate$|^(?:q(?:val|value)|fdr)(?:psm|spectrum|peptide|precursor)(?:level)?$"
)
_OF_PEPTIDES = re.compile(
    r"pep(?:tide)?(?:level|sequencelevel)?(?:q|fdr)|distinct|(?:value|fdr)pep"
)
_ERROR_PROBABILITY = re.compile(r"posteriorerror|pep(?:score)?$|localfdr$")
_CHANCE_OF_RIGHT = re.compile(
    r"(?:inter|peptide)prophet(?:prob\w*)?$|(?:peptide|psm|posterior)probability$"
)
_EXPECTATION = r"^(?!.*(?:ln|log|spec)).*(?:expect|evalue$|evaluescore$)"
# An ion score is -10 log10 of a chance, and among the 100 or so rivals of a match 40 is 1%.
_SIGNIFICANT_MASCOT_SCORE = 40
_HIGHER, _LOWER = 1, -1
# The best judges of a match come first.
_RANKING = [
    (r"(?:percolator|svm|mokapot|discriminant|peptideshakerpsm)score$", _HIGHER),
    (r"interprophet", _HIGHER),
    (r"peptideprophet|(?:peptide|psm|posterior)probability|psmconfidence", _HIGHER),
    (_ERROR_PROBABILITY.pattern, _LOWER),
    (r"(?:neglog\w*|10lg)p", _HIGHER),
    (r"specevalue|specprob", _LOWER),
    (r"^(?!.*(?:ln|log)).*(?:expect|evalue$|evaluescore$|(?<!dee)pvalue)", _LOWER),
    (r"xcorr(?!rank)|hyperscore|rawscore|ionscore|mvh$", _HIGHER),
    (r"(?:mascot|andromeda|amanda|byonic|morpheus|paragon|tandem)(?:score)?$", _HIGHER),
]


@lru_cache(maxsize=4096)
def _key(name: str) -> str:
    accession = re.fullmatch(r"(?i)(?:cv_)?MS:(\d+)(?:_score)?", name)
    return column_key(_ACCESSIONS.get(accession[1], name) if accession else name)


def is_about_match(name: str) -> bool:
    key = _key(name)
    is_q_value = "targetdecoy" in key and _Q_VALUE.search(key)
    return bool(is_q_value) or not (
        _NOT_OF_THE_MATCH.search(key) or "ascore" in name.lower().split()
    )


def is_q_value(name: str) -> bool:
    key = _key(name)
    return is_about_match(name) and bool(_Q_VALUE.search(key)) and not is_error_probability(name)


def is_of_peptides(name: str) -> bool:
    return bool(_OF_PEPTIDES.search(_key(name)))


def is_error_probability(name: str) -> bool:
    return is_about_match(name) and bool(_ERROR_PROBABILITY.search(_key(name)))


def is_feature(name: str) -> bool:
    """Whatever was learnt from the decoys' labels, or is about sites, is not."""
    return is_about_match(name) and not is_q_value(name) and not is_error_probability(name)


def is_score(name: str) -> bool:
    """Whether a column of this name judges the match, though it is no q-value."""
    key = _key(name)
    is_known = "score" in key or any(re.search(pattern, key) for pattern, _ in _RANKING)
    return is_known and is_about_match(name) and not is_q_value(name)


def error_probabilities(scores: Mapping[str, Floats], size: int) -> Floats:
    """The chance that each match is wrong, where a score is that or its complement."""
    columns = [values for name, values in scores.items() if is_error_probability(name)]
    columns += [
        1 - scores[ranking.name]
        for ranking in known_rankings(scores)
        if _CHANCE_OF_RIGHT.search(_key(ranking.name))
    ]
    return first_given([np.where(abs(c - 0.5) <= 0.5, c, np.nan) for c in columns], size)


def is_significant(scores: Mapping[str, Floats], size: int) -> Flags:
    """By the scores that state their own significance, at 1%: E-values and Mascot's."""
    flags = np.zeros(size, bool)
    for name, values in scores.items():
        key = _key(name) if is_about_match(name) else ""
        if re.search(_EXPECTATION, key):
            flags |= (values >= 0) & (values <= TOOL_FDR)
        elif re.search(r"mascot(?:ions?)?score$", key):
            flags |= values >= _SIGNIFICANT_MASCOT_SCORE
    return flags


def first_given(columns: list[Floats], size: int) -> Floats:
    values = np.full(size, np.nan)
    for column in columns:
        values = np.where(np.isnan(values), column, values)
    return values


def engine_q_values(scores: Mapping[str, Floats], size: int) -> Floats:
    """Those of PSMs, or else those of peptides."""
    names = [name for name in scores if is_q_value(name) and not np.isnan(scores[name]).all()]
    of_psms = [name for name in names if not is_of_peptides(name)]
    return first_given([scores[name] for name in of_psms or names], size)


def higher_is_better(values: Floats, direction: int) -> Floats:
    """Probabilities and expectation values become -log10."""
    if direction == _HIGHER:
        return values
    return -values if (values < 0).any() else -np.log10(np.maximum(values, 1e-300))


@dataclass(frozen=True)
class Ranking:
    name: str
    direction: int


def known_rankings(scores: Mapping[str, Floats]) -> list[Ranking]:
    keys = {name: _key(name) for name in scores if is_about_match(name) and not is_q_value(name)}
    found: dict[str, Ranking] = {}
    for pattern, direction in _RANKING:
        for name, key in keys.items():
            if re.search(pattern, key) and not np.isnan(scores[name]).all():
                found.setdefault(name, Ranking(name, direction))
    return list(found.values())


def ranking_by_decoys(scores: Mapping[str, Floats], is_decoy: Flags) -> Ranking | None:
    """The score and direction that accept most targets, as Percolator picks its first."""
    sample = _sample(scores, len(is_decoy))
    decoys = is_decoy[sample]
    best, most = None, (-1, -1.0)
    for name, column in scores.items():
        values = column[sample]
        if np.isnan(values).all():
            continue
        for direction in (_HIGHER, _LOWER):
            q = q_values(direction * values, decoys)[~decoys]
            # In a small file nothing passes, and the q-values' mean decides.
            merit = (int((q <= DEFAULT_FDR).sum()), round(float(np.nansum(1 - q)), 6))
            if merit > most:
                best, most = Ranking(name, direction), merit
    return best


def _sample(scores: Mapping[str, Floats], size: int) -> Indexes:
    """Chosen by a hash of each row's values, so that the order of the rows has no say."""
    if size <= _SAMPLE_ROWS:
        return np.arange(size)
    hashes = np.zeros(size, np.uint64)
    for name in sorted(scores)[:8]:
        hashes = (hashes ^ (hashes >> 29) ^ scores[name].view(np.uint64)) * 0x9E3779B97F4A7C15
    return np.flatnonzero(hashes <= np.partition(hashes, _SAMPLE_ROWS)[_SAMPLE_ROWS])
