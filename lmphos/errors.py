"""The package's own exceptions."""


class LmphosError(Exception):
    """A fault that the user can mend. The command line prints it as one line and exits with 2."""


class InputError(LmphosError, ValueError):
    """A file, table or option is not what the step needs."""


class ModelError(LmphosError):
    """A model cannot be found, fetched, loaded or run on this machine."""


class OutputError(LmphosError):
    """An output cannot be written."""
