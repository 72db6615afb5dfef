"""The rule that turns looks at overlapping windows into one answer. The host runs it too."""

from array import array

from ..protocol import BAD_SIGNAL, NO_ODOUR, OK, UNKNOWN
from ..viper import micropython, ptr32

CERTAIN = 1 << 20  # a window's scores add up to this
MAX_WINDOWS = 5  # a sniff gives up after this many window lengths

# The lead over the runner-up that ends a sniff. It grows with each look, because overlapping
# looks repeat each other: a narrow lead that merely persists is not evidence.
_FIRST_LEAD = CERTAIN * 3 // 5
_LEAD_PER_LOOK = CERTAIN // 5


def look_step(window: int) -> int:
    """Samples between looks: at least six looks a window, one of them as it first fills."""
    return max([step for step in range(1, window // 6 + 1) if window % step == 0])


@micropython.viper
def add_evidence(label: int, evidence: ptr32, scores: ptr32) -> int:
    """Add that many labels' scores, and return the best one's lead over the runner-up."""
    first = 0
    second = 0
    while label:
        label -= 1
        total = evidence[label] + scores[label]
        evidence[label] = total
        if total > second:
            second = total
            if total > first:
                first, second = total, first
    return first - second


def describe_scores(scores: array) -> dict:
    rounded = [round(score * 10_000 / CERTAIN) for score in scores]
    return {"top": list(scores).index(max(scores)), "scores": rounded}


class Verdict:
    def __init__(self, classes: int, window: int) -> None:
        self._classes = classes
        self._window = window
        self._step = look_step(window)
        self._evidence = array("I", [0] * classes)
        self.restart()

    @classmethod
    def of_cycles(cls, classes: int, looks: list[array]) -> "Verdict":
        """The end of a sniff with pumps, from the scores of the cycles that arrived whole."""
        verdict = cls(classes, 6)
        for scores in looks:
            verdict.add_look(scores, OK)
        verdict.status = verdict.status or (UNKNOWN if looks else BAD_SIGNAL)
        return verdict

    def describe(self, labels: list[str], named: bool) -> dict:
        label, score = self.leader()
        return {
            "samples": self.samples,
            "label": labels[label] if named else None,
            "percent": round(100 * score) if named else None,
        }

    def restart(self) -> None:
        self.status: str | None = None  # set when the sniff has ended
        self.signal = OK  # of the latest look
        self.samples = self._spoilt_until = 0
        self._next_look = self._window
        self._weighed = self._quiet = self._spoilt = 0
        for label in range(self._classes):
            self._evidence[label] = 0

    def leader(self) -> tuple[int, float]:
        """The best label so far, and its mean score. The lowest label wins a tie."""
        most = max(self._evidence)
        return list(self._evidence).index(most), most / CERTAIN / max(self._weighed, 1)

    @micropython.native
    def add_sample(self, flags: int) -> bool:
        """True if a look is due."""
        self.samples = samples = self.samples + 1
        if flags:
            self._spoilt_until = samples + self._window
        return samples == self._next_look

    @micropython.native
    def add_look(self, scores: array, signal: str) -> None:
        """Weigh the latest window's scores, if its samples are whole and the gate let it pass."""
        samples = self.samples
        self.signal = signal = BAD_SIGNAL if samples < self._spoilt_until else signal
        if signal == OK:
            self._weighed = weighed = self._weighed + 1
            lead = add_evidence(self._classes, self._evidence, scores)
            if lead >= _FIRST_LEAD + weighed * _LEAD_PER_LOOK:
                self.status = OK
                return
        elif signal == NO_ODOUR:
            self._quiet += 1
        else:
            self._spoilt += 1
        self._next_look = samples + self._step
        if samples >= MAX_WINDOWS * self._window:
            self.give_up()

    def give_up(self) -> None:
        """End with what most looks showed."""
        if self._weighed >= max(self._quiet, self._spoilt):
            self.status = UNKNOWN
        else:
            self.status = NO_ODOUR if self._quiet > self._spoilt else BAD_SIGNAL
