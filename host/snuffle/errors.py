"""The one error that Snuffle raises on purpose."""


class SnuffleError(Exception):
    """A problem with the input or the device. The message names the cause and the remedy."""
