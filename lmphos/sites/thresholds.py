"""Free of heavy imports, since `--help` shows it."""

# The default of --min-localization, and the line that the prior never moves a site across.
CONFIDENT = 0.75
# The default of --site-fdr
SITE_FDR = 0.01
# Below this a probability is a localizer's noise.
PLAUSIBLE = 0.05
# By this much a probability that was stored in single precision may fall short of a threshold.
ROUNDING = 1e-7
