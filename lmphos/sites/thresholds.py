"""Free of heavy imports, since `--help` shows it."""

# The default of --min-localization, and the line that the prior never moves a site across.
CONFIDENT = 0.75
