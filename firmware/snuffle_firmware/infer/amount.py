"""The rule that turns the values of several cycles into one answer. The host runs it too."""

from ..protocol import BAD_SIGNAL, OK, OUT_OF_RANGE
from .ridge import Ridge

_BEYOND = 0.1  # a value may lie this share of the training range outside it
_SCATTER = 5  # cycles this many margins apart were not of one sample


def judge(values: list[float], familiar: list[bool], limits: tuple) -> dict:
    """From the cycles that arrived whole. Limits are the training range, and the 90 % margin."""
    lowest, highest, margin = limits
    answer: dict = {"status": BAD_SIGNAL, "value": None, "interval": None, "cycles": values}
    if not values:
        return answer
    value, slack = sum(values) / len(values), _BEYOND * (highest - lowest)
    if 2 * sum(familiar) <= len(values) or not lowest - slack <= value <= highest + slack:
        answer["status"] = OUT_OF_RANGE
    elif max(values) - min(values) <= max(_SCATTER * margin, slack):
        ends = [value - margin, value, value + margin]
        low, value, high = [max(0, end) for end in ends] if lowest >= 0 else ends
        answer.update({"status": OK, "value": value, "interval": [low, high]})
    return answer


class Amount:
    """Reads a Meter's cycles as a quantity."""

    def __init__(self, ridge: Ridge, limits: tuple) -> None:
        self.ridge = ridge
        self._limits = limits

    def read(self, features: list[float]) -> tuple[float, bool]:
        return self.ridge.read(features)

    def answer(self, readings: list) -> dict:
        return judge([each[0] for each in readings], [each[1] for each in readings], self._limits)
