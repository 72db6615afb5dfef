"""Linear models and multilayer perceptrons."""

from ..viper import micropython
from .scores import Scores
from .stack import Stack


class Dense:
    def __init__(self, stack: Stack, exponent: int, classes: int, pairwise: bool) -> None:
        scores = Scores(stack.values, classes, pairwise)
        self.values = scores.values
        self._parts = stack.run, exponent, scores.run

    @micropython.native
    def run(self) -> None:
        run_stack, exponent, run_scores = self._parts
        run_scores(exponent + run_stack())
