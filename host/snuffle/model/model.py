"""A model that names odours."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from snuffle.data.timing import Floats
from snuffle.model.arrays import Reals
from snuffle.model.dense import Dense
from snuffle.model.kernel import Kernel
from snuffle.model.stored import FORMAT, Header, Stored
from snuffle.model.trees import Trees

Classifier = Trees | Dense | Kernel


@dataclass(frozen=True)
class Model(Stored):
    header: Header
    labels: Annotated[tuple[str, ...], Field(min_length=2)]
    classifier: Annotated[Classifier, Field(discriminator="family")]
    check_windows: Reals
    check_outputs: Reals  # the expected answers (window, label)
    kind: Literal["identification"] = "identification"
    format: int = FORMAT

    def scores(self, windows: Floats) -> Floats:
        """Each label's score, from 0 to 1, for windows of shape (window, channel, time)."""
        return self.classifier.scores(self.recipe.extract(windows))

    outputs = scores

    def check(self) -> None:
        super().check()
        self.classifier.check(self.n_features, len(self.labels))
        if self.check_outputs.shape != (len(self.check_windows), len(self.labels)):
            raise ValueError("its check scores have the wrong shape")
