"""MultiQC custom content. MultiQC joins the files of several studies by their `id`."""

import json
import re
from typing import Any

from lmphos.reporting.charts import STATUS_COLOURS
from lmphos.reporting.study import Study
from lmphos.schemas.sites import OBSERVED_STATUSES


def sites_section(study: Study) -> str:
    counts = {status: sum(study.counts[status].values()) for status in OBSERVED_STATUSES}
    return _section(
        study,
        counts,
        id="lmphos_sites",
        section_name="Phosphosites",
        description="Sites with MS evidence, by status. A shared group counts once.",
        plot_type="bargraph",
        categories={status: {"color": STATUS_COLOURS[status]} for status in counts},
        pconfig={"id": "lmphos_sites_plot", "title": "lmphos: sites by status", "ylab": "Sites"},
    )


def summary_section(study: Study) -> str:
    return _section(
        study,
        study.totals,
        id="lmphos_summary",
        section_name="Summary",
        description="What was read and accepted, and the sites that came of it.",
        plot_type="table",
        headers={name: {"format": "{:,.0f}"} for name in study.totals},
        pconfig={"id": "lmphos_summary_table", "title": "lmphos: summary", "col1_header": "Study"},
    )


def _section(study: Study, values: dict[str, int], **fields: Any) -> str:
    # MultiQC takes markup in custom content as markup.
    sample = re.sub(r"[^\w .,+()-]", "_", study.name)
    content = {"parent_id": "lmphos", "parent_name": "lmphos", **fields, "data": {sample: values}}
    return json.dumps(content, indent=2) + "\n"
