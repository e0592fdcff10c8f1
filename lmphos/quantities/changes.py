"""The Changes table."""

import logging

import numpy as np
import pyarrow as pa

from lmphos.columns.arrays import Floats, nullable
from lmphos.quantities.contrasts import Estimates
from lmphos.quantities.moderation import benjamini_hochberg, two_sided_p_values
from lmphos.schemas.quantities import CHANGES, NET_CHANGES, STATUSES

log = logging.getLogger(__name__)

_LOGGED_Q = 0.05


def changes_table(sites: pa.Table, own: Estimates, protein: Estimates | None = None) -> pa.Table:
    """Of one contrast, without the sites that neither condition has.

    `protein` has the estimates of each site's protein.
    """
    t = own.effects / own.standard_errors
    p_values = two_sided_p_values(t, own.degrees_of_freedom)
    q_values = benjamini_hochberg(p_values)
    status = np.select(
        [~np.isnan(t), ~np.isnan(own.effects), own.n_control == 0, own.n_treated == 0], range(4), 4
    )
    numbers: dict[str, np.ndarray] = {
        **{"log2_fold_change": own.effects, "t": t, "p_value": p_values, "q_value": q_values},
        **{"standard_error": own.standard_errors, "degrees_of_freedom": own.degrees_of_freedom},
        **{"n_treated": own.n_treated, "n_control": own.n_control},
        **(_net(own, protein) if protein else {}),
    }
    is_seen = own.n_treated + own.n_control > 0
    columns = {name: nullable(values) for name, values in numbers.items()} | {
        "contrast": pa.repeat(own.name, len(sites)),
        "status": pa.array(STATUSES).take(status),
        **dict(zip(sites.column_names, sites.columns, strict=True)),
    }
    schema = pa.schema([*CHANGES, *(NET_CHANGES if protein else ())])
    counts = zip(np.bincount(status[is_seen], minlength=len(STATUSES)), STATUSES, strict=True)
    is_changed = q_values <= _LOGGED_Q
    log.info(
        "%s: %s; at q %g, %s up and %s down",
        *(
            own.name,
            ", ".join(f"{n:,} {words}" for n, words in counts if n) or "no site",
            _LOGGED_Q,
        ),
        *(f"{(is_changed & (sign * t > 0)).sum():,}" for sign in (1, -1)),
    )
    return (
        pa.table([columns[name] for name in schema.names], schema.names)
        .cast(schema)
        .filter(is_seen)
    )


def _net(site: Estimates, protein: Estimates) -> dict[str, Floats]:
    """The two are measured apart, so their variances add. The freedom is Satterthwaite's."""
    effects = site.effects - protein.effects
    variances = [each.standard_errors**2 for each in (site, protein)]
    total = variances[0] + variances[1]
    freedom = total**2 / (
        variances[0] ** 2 / site.degrees_of_freedom + variances[1] ** 2 / protein.degrees_of_freedom
    )
    t = effects / np.sqrt(total)
    p_values = two_sided_p_values(t, freedom)
    columns = protein.effects, effects, np.sqrt(total), t, p_values, benjamini_hochberg(p_values)
    return dict(zip(NET_CHANGES.names, columns, strict=True))
