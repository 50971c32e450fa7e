"""The errors that users are told about."""


class InputError(Exception):
    """Input or usage that can't be worked with. The message names the input, the cause and the next step."""


class MissingPackageError(InputError):
    """A step needs a package that is not installed. The message says how to get it."""


class NotAssessableError(Exception):
    """One finding can't be judged at one level. The message becomes a concern of that level."""
