"""The `prioritize` verb."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, encode, flags_of
from lmphos.errors import InputError
from lmphos.files.delimited import read_blocks
from lmphos.files.provenance import describe_input, metadata, provenance_of
from lmphos.files.read_ahead import read_ahead
from lmphos.files.stored import PathLike, TableSource, as_list, load_table, name_of, paths_among
from lmphos.files.writing import check_outputs, write_parts, write_table
from lmphos.home import expanding_home
from lmphos.prioritization.ranking import SiteRanking
from lmphos.proteins.accessions import NameIndex
from lmphos.proteins.marks import CONTAMINANT_NAME, DECOY_NAME, has_mark
from lmphos.proteins.proteome import FastaSource, Proteome, load_proteome
from lmphos.schemas.predictions import PREDICTIONS
from lmphos.schemas.sites import MS_STATUSES, SITES

log = logging.getLogger(__name__)

_REQUIRED = [PREDICTIONS.field(name) for name in ("protein", "position", "window", "probability")]
_EVIDENCE = ("ms_status", "n_psms", "ms_probability")
_INHERITED = ("model", "weights_sha256", "organism", "precision")


@expanding_home
def prioritize(
    sites: TableSource,
    fasta: FastaSource,
    output: PathLike | None = None,
    *,
    proteins: PathLike | Iterable[PathLike] | None = None,
    ms_status: str | Sequence[str] | None = None,
    top: int | None = None,
) -> pa.Table:
    """The sites worth a follow-up, best first, from the output of `merge` or of `predict`.

    `proteins` narrows them to names, accessions or genes, given as they are or in text files.
    `ms_status` narrows them to statuses; without it, only `localized` sites are left out.
    """
    schema, parts = _ranking(sites, fasta, output, proteins, ms_status, top)
    candidates = pa.concat_tables([schema.empty_table(), *parts])
    if output is not None:
        write_table(candidates, output)
    return candidates


def stream_candidates(
    sites: TableSource, fasta: FastaSource, output: PathLike, **narrowing: Any
) -> None:
    """As `prioritize`, but straight to a file."""
    write_parts(*_ranking(sites, fasta, output, **narrowing), output)


def _ranking(
    sites: TableSource,
    fasta: FastaSource,
    output: PathLike | None,
    proteins: PathLike | Iterable[PathLike] | None,
    ms_status: str | Sequence[str] | None,
    top: int | None,
) -> tuple[pa.Schema, Iterator[pa.Table]]:
    if top is not None and top < 1:
        raise InputError(f"--top must be at least 1, not {top}")
    lists = [proteins] if isinstance(proteins, str | os.PathLike) else proteins
    lists = None if lists is None else list(lists)
    check_outputs(paths_among(sites, fasta, lists), [output])
    table = load_table(sites, "sites", _REQUIRED)
    statuses = [word.lower() for text in as_list(ms_status) for word in _words(text)]
    present = [SITES.field(name) for name in _EVIDENCE if name in table.column_names]
    table = load_table(table, "sites", present, name_of(sites))
    proteome = load_proteome(fasta)

    table = _targets_only(table, proteome, name_of(sites))
    wanted = _has_status(table, statuses)
    asked = None if lists is None else _names_in(lists)
    if asked is not None:
        wanted = wanted & _is_among(table, proteome, asked)
    made_by = provenance_of(table.schema)
    details = {key: made_by[key] for key in _INHERITED if key in made_by} | {
        "options": {"proteins": asked, "ms_status": statuses, "top": top},
        "inputs": [*map(describe_input, paths_among(sites)), proteome.origin],
    }
    ranking = SiteRanking(table, proteome, wanted)
    del table  # so that its memory serves the ranked rows
    parts = ranking.parts(top)
    log.info("Ranked %s of %s sites", f"{min(wanted.sum(), top or np.inf):,}", f"{len(wanted):,}")
    return ranking.schema.with_metadata(metadata("candidates", details)), read_ahead(parts)


def _targets_only(table: pa.Table, proteome: Proteome, name: str) -> pa.Table:
    codes, names = encode(table["protein"])
    numbers = np.array([proteome.index.get(text, -1) for text in names.to_pylist()], np.int64)
    unwanted = ~proteome.is_target[numbers] & (numbers >= 0)
    for pattern in (DECOY_NAME, CONTAMINANT_NAME):
        unwanted |= has_mark(names, pattern)
    if (absent := (numbers < 0) & ~unwanted).any():
        raise InputError(
            f"the FASTA lacks {names[absent.argmax()]} ({absent.sum():,} such proteins in all): "
            f"was {name} made from another one?"
        )
    if not unwanted.any():
        return table
    log.info("Left out %s sites of decoys and contaminants", f"{unwanted[codes].sum():,}")
    return table.filter(~unwanted[codes])


def _has_status(table: pa.Table, statuses: list[str]) -> Flags:
    if unknown := set(statuses) - set(MS_STATUSES):
        raise InputError(f"--ms-status takes {', '.join(MS_STATUSES)}; not {min(unknown)!r}")
    if "ms_status" not in table.column_names:
        if statuses:
            raise InputError("--ms-status needs the output of merge; these are predictions alone")
        return np.ones(len(table), bool)
    if not statuses:
        return ~flags_of(pc.equal(table["ms_status"], "localized"))
    wanted = flags_of(pc.is_in(table["ms_status"], pa.array(statuses)))
    # A null status is one of these two, and the input could not tell which.
    n_asked = len({"covered", "uncovered"} & set(statuses))
    if n_asked == 1 and (count := table["ms_status"].null_count):
        log.warning("%s sites may be covered or uncovered; ask for both to get them", f"{count:,}")
    return wanted | (flags_of(table["ms_status"].is_null()) & (n_asked == 2))


def _words(text: str) -> list[str]:
    return re.findall(r"""[^\s,;"]+""", text)


def _names_in(lists: Iterable[PathLike]) -> list[str]:
    names = []
    for item in lists:
        if isinstance(item, os.PathLike) or os.path.isfile(item):  # noqa: PTH113
            names += _words("".join(read_blocks(Path(item), str(item))))
        else:
            names += _words(str(item))
    return list(dict.fromkeys(names))


def _is_among(table: pa.Table, proteome: Proteome, asked: list[str]) -> Flags:
    index = NameIndex(proteome, np.ones(len(proteome.proteins), bool))
    by_gene = defaultdict(list)
    for number, protein in enumerate(proteome.proteins):
        if gene := protein.gene:
            by_gene[gene.lower()].append(number)
    found = {word: [*index.find(word), *by_gene.get(word.lower(), [])] for word in asked}
    unknown = [word for word in asked if not found[word]]
    if len(unknown) == len(asked):
        shown = ", ".join(unknown[:3]) or "an empty list"
        raise InputError(f"--proteins names no file, and no protein or gene of the FASTA: {shown}")
    names = {word: {proteome.proteins[n].name for n in found[word]} for word in asked}
    present = set(pc.unique(table["protein"]).to_pylist())
    siteless = [word for word in asked if names[word] and not names[word] & present]
    for words, fault in [
        (unknown, "are not in the FASTA"),
        (siteless, "have no rows in the sites; rank the output of predict to get them"),
    ]:
        if words:
            log.warning("%s of --proteins %s: %s", len(words), fault, ", ".join(words[:5]))
    return flags_of(pc.is_in(table["protein"], pa.array(set().union(*names.values()), pa.string())))
