"""The `compare` verb."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa

from lmphos.errors import InputError
from lmphos.files.atomic import together
from lmphos.files.opening import regular_file
from lmphos.files.provenance import describe_input, stamp
from lmphos.files.stored import PathLike, TableSource, paths_among
from lmphos.files.writing import check_outputs, write_table
from lmphos.home import expanding_home
from lmphos.quantities.changes import changes_table
from lmphos.quantities.contrasts import Contrast, Estimates, Model, as_contrasts
from lmphos.quantities.design import read_design
from lmphos.quantities.stored_quantities import read_quantities
from lmphos.quantities.study_values import StudyValues


@expanding_home
def compare(
    quantities: TableSource,
    design: TableSource,
    contrast: Contrast | Sequence[Contrast],
    output: PathLike | None = None,
    *,
    proteome: "TableSource | None" = None,
    proteome_design: "TableSource | None" = None,
    gct: PathLike | None = None,
) -> pa.Table:
    """One row for each site group, multiplicity and contrast, by a moderated t-test.

    Parameters
    ----------
    quantities
        The output of `quantify`.
    design
        Each run's or sample's condition, and any block.
    contrast
        The treated and the control condition, or a list of such pairs.
    output
        Where to write the table.
    proteome
        A table of the proteins' own levels. Each change is then also given net of its protein's.
    proteome_design
        The design of that table, if its columns are not named after the samples.
    gct
        Where to write each contrast's t-statistics for PTM-SEA.
    """
    contrasts = as_contrasts(contrast)
    if not contrasts:
        raise InputError("give a contrast: the treated and the control condition")
    inputs = paths_among(quantities, design, proteome, proteome_design)
    check_outputs(inputs, [output], [gct])
    with ThreadPoolExecutor(1) as pool:
        described = pool.map(describe_input, map(regular_file, inputs))
        study = read_quantities(quantities, read_design(design))
        changes, estimates = changes_of(study, contrasts, proteome, proteome_design)
        changes = stamp(changes, "changes", details_of(study, contrasts, list(described)))
    with together():
        if gct is not None:
            _write_gct(study.sites, estimates, gct)
        if output is not None:
            write_table(changes, output)
    return changes


def changes_of(
    study: StudyValues,
    contrasts: list[Contrast],
    proteome: "TableSource | None",
    proteome_design: "TableSource | None",
) -> tuple[pa.Table, list[Estimates]]:
    estimates = Model.of(study.samples, contrasts, study.are_ratios).estimate(study.values)
    of_proteins: Sequence[Estimates | None] = [None] * len(estimates)
    if proteome is not None:
        from lmphos.quantities.protein_levels import protein_estimates

        design = study.design if proteome_design is None else read_design(proteome_design)
        of_proteins = protein_estimates(proteome, design, study, contrasts)
    elif proteome_design is not None:
        raise InputError("--proteome-design describes the table of --proteome, which is not given")
    pairs = zip(estimates, of_proteins, strict=True)
    return pa.concat_tables(changes_table(study.sites, *pair) for pair in pairs), estimates


def details_of(study: StudyValues, contrasts: list[Contrast], inputs: list[Any]) -> dict[str, Any]:
    samples = [vars(sample) for sample in study.samples]
    return {"options": {"contrasts": contrasts}, "inputs": inputs, "samples": samples}


def _write_gct(sites: pa.Table, estimates: list[Estimates], path: PathLike) -> None:
    from lmphos.exports.matrices import write_gct

    has_t = [not np.isnan(own.standard_errors).all() for own in estimates]
    values = [
        own.effects / own.standard_errors if flag else own.effects
        for own, flag in zip(estimates, has_t, strict=True)
    ]
    kinds = {"value": ["t" if flag else "log2_fold_change" for flag in has_t]}
    write_gct(sites, [own.name for own in estimates], np.array(values), kinds, path)
