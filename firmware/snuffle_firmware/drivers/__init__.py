"""One chip a file. Buses and pins are passed in."""


class AdcError(Exception):
    """The ADC does not behave; the message says which wire to look at."""
