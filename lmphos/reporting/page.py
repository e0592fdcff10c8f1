"""One HTML page that holds its own scripts, styles and data."""

from collections import Counter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import flags_of
from lmphos.proteins.proteome import Proteome
from lmphos.reporting import charts
from lmphos.reporting.protein_view import protein_view
from lmphos.reporting.study import STATUSES, Study, files_of
from lmphos.schemas.sites import OBSERVED_STATUSES
from lmphos.version import __version__

LISTED_ROWS = 100


def render_page(study: Study, proteome: Proteome | None) -> str:
    import jinja2
    from plotly.offline import get_plotlyjs

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("lmphos.reporting", "assets"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["count"] = "{:,}".format
    templates.filters["share"] = lambda value: "" if value is None else f"{value:.3f}"
    templates.filters["words"] = lambda key: str(key).replace("_", " ")

    psms = study.psms if study.psms is not None and len(study.psms) else None
    fdr = study.record.get("summary", {}).get("fdr")
    view = protein_view(study, proteome)
    figures = {
        "status": charts.status_chart(study),
        "probability": charts.probability_chart(study),
        "q-values": None if psms is None else charts.q_value_chart(psms, fdr),
    }
    return templates.get_template("page.html").render(
        study=study,
        version=__version__,
        plotly=get_plotlyjs(),
        data={
            "charts": {name: chart for name, chart in figures.items() if chart},
            "statuses": STATUSES,
            "n_observed_statuses": len(OBSERVED_STATUSES),
            "colours": [charts.STATUS_COLOURS[status] for status in STATUSES],
            "view": view,
        },
        in_view=set(view["proteins"]["name"]),
        psms=None if psms is None else _about_psms(psms),
        moved_sites=_moved_sites(study),
        moved_to=_moves_by_residue(study),
        candidates=None
        if study.candidates is None
        else _top(study.candidates, "rank", "ascending"),
    )


def _top(table: pa.Table, column: str, order: str = "descending") -> dict[str, Any]:
    """The first rows in the order of a column, and how many there are in all."""
    first = pc.sort_indices(table, [(column, order)])[:LISTED_ROWS].to_pylist()
    # `take` would first join each column's chunks, which may be over what one array holds.
    return {"rows": [table.slice(row, 1).to_pylist()[0] for row in first], "total": len(table)}


def _about_psms(psms: pa.Table) -> dict[str, Any]:
    accepted = flags_of(psms["accepted"])
    forms = ["peptidoform", "rescored_peptidoform"]
    moved = psms.select(forms).filter(accepted & flags_of(psms["moved"]))
    moves = moved.group_by(forms, use_threads=False).aggregate([([], "count_all")])
    return {
        "n_without_q_value": int((accepted & flags_of(pc.is_null(psms["q_value"]))).sum()),
        "rescoring": {file.source: file.rescoring for file in files_of(psms)},
        "moves": _top(moves, "count_all"),
    }


def _moved_sites(study: Study) -> dict[str, Any]:
    gained = flags_of(pc.greater(study.sites["n_moved_psms"], 0))
    return _top(study.sites.filter(gained & study.counted), "n_moved_psms")


def _moves_by_residue(study: Study) -> Counter[str]:
    moves: Counter[str] = Counter()
    for file in study.files:
        moves.update(file.localization.moved_to if file.localization else {})
    return +moves
