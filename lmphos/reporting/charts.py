"""The overview's charts, as Plotly's traces and layouts. No text from users goes into them."""

from typing import Any

import numpy as np
import pyarrow as pa

from lmphos.columns.arrays import numbers_of
from lmphos.reporting.study import STATUSES, Study
from lmphos.schemas.sites import OBSERVED_STATUSES
from lmphos.searches.psms import DEFAULT_FDR, count_phosphates, is_eligible

Chart = dict[str, Any]

# From Okabe and Ito's palette, which stays distinct with colour blindness.
STATUS_COLOURS = dict(
    zip(STATUSES, ("#0072b2", "#e69f00", "#cc79a7", "#009e73", "#98a1ab", "#98a1ab"), strict=True)
)
_RESIDUE_COLOURS = {"S": "#27384a", "T": "#7489a0", "Y": "#d55e00"}


def status_chart(study: Study) -> Chart | None:
    """Observed sites only: the others outnumber them many times, and are in the table."""
    if not study.observed.any():
        return None
    traces = [
        {
            "type": "bar",
            "name": letter,
            "x": OBSERVED_STATUSES,
            "y": [study.counts[status][letter] for status in OBSERVED_STATUSES],
            "marker": {"color": colour},
        }
        for letter, colour in _RESIDUE_COLOURS.items()
    ]
    return _chart(traces, "", "Sites", barmode="stack")


def probability_chart(study: Study) -> Chart | None:
    """For each status, the share of its sites that score at least so much."""
    probability, steps = numbers_of(study.sites["probability"]), np.linspace(0, 1, 51)
    traces = []
    for code, status in enumerate(STATUSES):
        if len(scores := probability[study.counted & (study.status == code)]):
            at_least = np.histogram(scores, [*steps, np.inf])[0][::-1].cumsum()[::-1]
            line = {
                "color": STATUS_COLOURS[status],
                "dash": "dot" if status == STATUSES[-1] else "solid",
            }
            traces.append(_line(status, steps, (100 * at_least / len(scores)).round(2), line))
    return _chart(traces, "Predicted probability", "% of sites at or above") if traces else None


def q_value_chart(psms: pa.Table, fdr: float | None) -> Chart | None:
    """How many PSMs each threshold would accept: phosphorylated ones, where there are any."""
    fdr = DEFAULT_FDR if fdr is None else fdr
    eligible, is_phospho = is_eligible(psms), count_phosphates(psms) > 0
    what = "Phospho-PSMs" if (eligible & is_phospho).any() else "PSMs"
    if what != "PSMs":
        eligible = eligible & is_phospho
    curves = {"the engine's ranking": ("q_value", {"color": "#0072b2"})}
    if "q_value_before" in psms.column_names and not psms["q_value_before"].equals(psms["q_value"]):
        curves = {
            "after rescoring": ("q_value", {"color": "#0072b2"}),
            "before": ("q_value_before", {"color": "#e69f00", "dash": "dash"}),
        }
    steps = np.union1d(np.linspace(0, min(1, max(0.05, 2 * fdr)), 251).round(9), [fdr])
    traces = []
    for name, (column, line) in curves.items():
        q_values = numbers_of(psms[column])[eligible]
        if len(known := np.sort(q_values[~np.isnan(q_values)])):
            traces.append(_line(name, steps, np.searchsorted(known, steps, "right"), line))
    threshold = {"type": "line", "x0": fdr, "x1": fdr, "yref": "paper", "y0": 0, "y1": 1}
    threshold["line"] = {"width": 1, "dash": "dot"}
    return _chart(traces, "q-value", what, shapes=[threshold]) if traces else None


def _line(name: str, x: np.ndarray, y: np.ndarray, line: dict[str, str]) -> dict[str, Any]:
    return {"mode": "lines", "name": name, "x": x.round(9).tolist(), "y": y.tolist(), "line": line}


def _chart(traces: list[dict[str, Any]], x: str, y: str, **layout: Any) -> Chart:
    layout["xaxis"] = {"title": {"text": x}}
    layout["yaxis"] = {"title": {"text": y}, "rangemode": "tozero"}
    return {"data": traces, "layout": layout}
