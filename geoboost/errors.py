"""Faults that the user can put right. Each message names the value, the cause and the remedy."""


class GeoboostError(Exception):
    """A user's mistake: the command line prints it without a traceback and exits with status 2."""


class InputError(GeoboostError):
    """A file or an option cannot be used as it is."""


class PhotoError(InputError):
    """One photo cannot be searched. A survey carries on without it."""


class UnplacedError(PhotoError):
    """A scan has no place on the ground."""


class ModelError(InputError):
    """A model file is damaged, foreign or too new."""


class OutputError(GeoboostError):
    """A result cannot be written where it was asked for."""


class LimitError(GeoboostError):
    """The job is beyond a documented limit."""
