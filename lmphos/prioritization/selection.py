"""Which rows of a table of sites are candidates."""

import logging
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, encode, flags_of
from lmphos.errors import InputError
from lmphos.proteins.accessions import NameIndex
from lmphos.proteins.marks import CONTAMINANT_NAME, DECOY_NAME, has_mark
from lmphos.proteins.proteome import Proteome
from lmphos.schemas.sites import MS_STATUSES

log = logging.getLogger(__name__)


def targets_only(table: pa.Table, proteome: Proteome, name: str) -> pa.Table:
    codes, names = encode(table["protein"])
    numbers = proteome.ids_of(names)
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


def has_status(table: pa.Table, statuses: list[str]) -> Flags:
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


def is_in_proteins(table: pa.Table, proteome: Proteome, asked: list[str]) -> Flags:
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
