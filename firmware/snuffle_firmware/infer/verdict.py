"""The rule that turns looks at overlapping windows into one answer. The host runs it too."""

OK = "ok"
UNKNOWN = "unknown"
NO_ODOUR = "no-odour"
BAD_SIGNAL = "bad-signal"

CERTAIN = 1 << 20  # a window's scores add up to this
MAX_WINDOWS = 5  # a sniff gives up after this many window lengths

# The lead over the runner-up that ends a sniff. It grows with each look, because overlapping
# looks repeat each other: a narrow lead that merely persists is not evidence.
_FIRST_LEAD = CERTAIN * 3 // 5
_LEAD_PER_LOOK = CERTAIN // 5


def look_step(window: int) -> int:
    """Samples between looks: at least six looks a window, one of them as it first fills."""
    return max([step for step in range(1, window // 6 + 1) if window % step == 0])


class Verdict:
    def __init__(self, classes: int, window: int) -> None:
        self._window = window
        self._step = look_step(window)
        self.evidence = [0] * classes
        self.restart()

    def restart(self) -> None:
        self.status: str | None = None  # set when the sniff has ended
        self.signal = OK  # of the latest look
        self.samples = self.best = 0
        self._clean_samples = self._weighed = self._quiet = self._spoilt = 0
        for label in range(len(self.evidence)):
            self.evidence[label] = 0

    def confidence(self) -> float:
        """The best label's mean score."""
        return self.evidence[self.best] / CERTAIN / max(self._weighed, 1)

    def add_sample(self, flags: int) -> bool:
        """True if a look is due."""
        self.samples += 1
        self._clean_samples = 0 if flags else self._clean_samples + 1
        return self.samples >= self._window and self.samples % self._step == 0

    def add_look(self, scores, signal: str) -> None:
        """Weigh the latest window's scores, if its samples are whole and the gate let it pass."""
        self.signal = signal if self._clean_samples >= self._window else BAD_SIGNAL
        if self.signal == BAD_SIGNAL:
            self._spoilt += 1
        elif self.signal == NO_ODOUR:
            self._quiet += 1
        else:
            self._weighed += 1
            if self._add_evidence(scores) >= _FIRST_LEAD + self._weighed * _LEAD_PER_LOOK:
                self.status = OK
                return
        if self.samples >= MAX_WINDOWS * self._window:
            self.give_up()

    def give_up(self) -> None:
        """End with what most looks showed."""
        if self._weighed >= max(self._quiet, self._spoilt):
            self.status = UNKNOWN
        else:
            self.status = NO_ODOUR if self._quiet > self._spoilt else BAD_SIGNAL

    def _add_evidence(self, scores) -> int:
        first = second = -1
        for label in range(len(self.evidence)):
            total = self.evidence[label] = self.evidence[label] + scores[label]
            if total > first:  # the lowest label wins a tie, as on the host
                self.best, first, second = label, total, first
            elif total > second:
                second = total
        return first - second
