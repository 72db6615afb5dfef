"""The main loop, and the console's commands."""

import gc
import math
from array import array
from binascii import hexlify

import machine

from . import VERSION, protocol
from .console import CommandError, Console
from .drivers.ads131m04 import AdcError
from .front_end import FrontEnd
from .instrument import Instrument
from .protocol import CLIPPED, MAX_COUNT, MIN_COUNT
from .viper import micropython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_HELP = (
    "help              list the commands",
    "info              describe the board, the model and the loss counters",
    "stream [N]        print N samples, or samples until stop",
    "pump A S P N      stream, purging A samples; then N times, sample S and purge P",
    "sniff [N]         print looks and N answers, or answers until stop",
    "stop              stop measuring",
    "replay [COUNTS]   start a replay, or feed it whole samples",
    "bench             time each stage of the model, in microseconds",
)
_ENDLESS = -1


class App:
    def __init__(self, board: dict) -> None:
        self._board = board
        self._nose: Instrument | None = None
        self._no_nose = "no model on the device; run snuffle flash MODEL"
        self._load_model()  # first, while the heap is in one piece
        self._console = Console()
        self._front_end = FrontEnd(board)
        self._on_sample: Callable[[], None] | None = None  # None while the ADC is off
        self._remaining = _ENDLESS
        self._replaying = False

    def _load_model(self) -> None:
        gc.collect()
        try:
            import snuffle_model

            self._nose = snuffle_model.build()
        except ImportError:
            pass
        except Exception as error:  # whatever is wrong with it, the console must still answer
            self._no_nose = "the model does not load (%r); train and flash it again" % error

    def serve(self) -> None:
        self._emit("hello", self._describe())
        try:
            while True:
                self._step()
        finally:
            self._front_end.stop()

    def _step(self) -> None:
        try:
            line = self._console.read()
            if line is not None:
                self._obey(line.split())
            elif self._on_sample and self._front_end.next_sample():
                self._on_sample()
            else:
                machine.idle()
        except CommandError as error:
            self._console.write("error %s" % error)
        except AdcError as error:
            self._halt()
            self._console.write("error %s" % error)

    def _obey(self, words: list[str]) -> None:
        if not words:
            return
        for line in _HELP:
            name = line[: line.index(" ")]
            if name == words[0].lower():
                getattr(self, "_do_" + name)(_whole_numbers(words[1:]))
                self._console.write("ok")
                return
        raise CommandError("unknown command; type help")

    def _emit(self, name: str, fields: dict) -> None:
        self._console.write(protocol.format_event(name, fields))

    def _do_help(self, _numbers: list[int]) -> None:
        for line in _HELP:
            self._console.write("# " + line)

    def _do_info(self, _numbers: list[int]) -> None:
        self._emit("info", self._describe())

    def _describe(self) -> dict:
        fields = {
            "protocol": protocol.PROTOCOL,
            "firmware": VERSION,
            "id": hexlify(machine.unique_id()).decode(),
            "board": self._board["name"],
            "rate_hz": self._board["rate_hz"],
            "channels": self._board["channels"],
            "pumps": bool(self._board["pumps"]),
            "full_scale_mv": self._front_end.full_scale_mv,
            "model": self._nose.about if self._nose else None,
            "model_error": None if self._nose else self._no_nose,
        }
        fields.update(self._counters())
        return fields

    def _do_stream(self, numbers: list[int]) -> None:
        self._measure(self._print_sample, numbers)

    def _do_pump(self, numbers: list[int]) -> None:
        if not self._front_end.pumps:
            raise CommandError("the board has no pumps; add them to its board file")
        if len(numbers) != 4 or min(numbers) < 0 or not (numbers[1] and numbers[3]):
            raise CommandError("give four numbers, such as pump 400 200 200 5")
        start, sample, purge, cycles = numbers
        self._measure(self._print_sample, [start + cycles * (sample + purge)], tuple(numbers))

    def _do_sniff(self, numbers: list[int]) -> None:
        nose = self._need_nose()
        mismatch = protocol.live_mismatch(nose.about, self._board)
        if mismatch:
            raise CommandError(mismatch)
        schedule = nose.about["schedule"]
        self._measure(self._sniff_sample, numbers or ([1] if schedule else []), schedule)
        self._restart_live()

    def _restart_live(self) -> None:
        octaves = math.log(self._front_end.full_scale_mv / -MIN_COUNT) / math.log(2)
        self._need_nose().start_live([octaves] * len(self._board["channels"]))

    def _do_stop(self, _numbers: list[int]) -> None:
        if self._on_sample:
            self._finish()

    def _do_replay(self, counts: list[int]) -> None:
        nose = self._need_nose()
        channels, halvings = len(nose.about["channels"]), 0
        if len(counts) == 1 and 0 <= counts[0] <= 100:
            halvings = counts.pop()
        if len(counts) % channels:
            raise CommandError("a sample is %d counts; got %d" % (channels, len(counts)))
        if counts and (min(counts) < MIN_COUNT or max(counts) > MAX_COUNT):
            raise CommandError("counts must lie from %d to %d" % (MIN_COUNT, MAX_COUNT))
        if not (counts and self._replaying):
            self._do_stop([])
            nose.start_replay(halvings)
            self._replaying = True
        for at in range(0, len(counts), channels):
            sample = counts[at : at + channels]
            clipped = MIN_COUNT in sample or MAX_COUNT in sample
            self._feed(array("i", sample), CLIPPED if clipped else 0)

    def _do_bench(self, _numbers: list[int]) -> None:
        nose = self._need_nose()
        self._do_stop([])
        self._emit("bench", nose.time_stages())

    def _need_nose(self) -> Instrument:
        if self._nose is None:
            raise CommandError(self._no_nose)
        return self._nose

    def _measure(
        self, on_sample: "Callable[[], None]", numbers: list[int], schedule: tuple | None = None
    ) -> None:
        if len(numbers) > 1 or (numbers and numbers[0] < 1):
            raise CommandError("give one number, at least 1, or none")
        self._do_stop([])
        self._replaying = False
        self._front_end.start(schedule)
        self._on_sample = on_sample
        self._remaining = numbers[0] if numbers else _ENDLESS

    def _print_sample(self) -> None:
        sampler = self._front_end.sampler
        line = protocol.format_sample(sampler.samples - 1, sampler.flags, list(sampler.counts))
        self._console.write(line)
        self._count_down()

    def _sniff_sample(self) -> None:
        sampler = self._front_end.sampler
        if self._feed(sampler.counts, sampler.flags):
            self._count_down()
            schedule = self._need_nose().about["schedule"]
            if schedule and self._on_sample:
                self._front_end.stop()
                self._front_end.start(schedule)
                self._restart_live()

    def _feed(self, counts: array, flags: int) -> bool:
        """True if the sample ended a sniff."""
        nose = self._need_nose()
        if not nose.feed(counts, flags):
            return False
        for name, fields in nose.events():
            self._emit(name, fields)
        return nose.ended

    def _count_down(self) -> None:
        if self._remaining == 1:
            self._finish()
        elif self._remaining != _ENDLESS:
            self._remaining -= 1

    def _finish(self) -> None:
        self._halt()
        self._emit("done", self._counters())

    def _halt(self) -> None:
        self._front_end.stop()
        self._on_sample = None

    def _counters(self) -> dict:
        sampler = self._front_end.sampler
        return {
            "samples": sampler.samples,
            "lost": sampler.lost,
            "clipped": sampler.clipped,
            "crc_errors": sampler.crc_errors,
            "measured_hz": sampler.measured_hz,
        }


def _whole_numbers(words: list[str]) -> list[int]:
    try:
        return [int(word) for word in words]
    except ValueError:
        raise CommandError("arguments must be whole numbers; type help")


def run() -> None:
    from snuffle_board import BOARD

    if hasattr(micropython, "alloc_emergency_exception_buf"):  # other ports reserve their own
        micropython.alloc_emergency_exception_buf(100)
    App(BOARD).serve()
