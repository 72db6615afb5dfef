"""Window to answer on an emulated Cortex-M0+ at 125 MHz.

    python -m benchmarks.device [TRAIN TEST] [--classifier NAME] [--image RPI_PICO.uf2]

Trains the default model on TRAIN, and times it on windows of TEST; without them, on simulated
recordings. The kernels alone need no image. With one, the whole firmware is timed as well.
"""

import argparse
import tempfile
from array import array
from pathlib import Path

import numpy as np

import snuffle
from benchmarks.cortex_m0 import CLOCK_HZ, CortexM0
from benchmarks.firmware_host import load_nose
from benchmarks.pico import emulated_pico
from snuffle.boards import load_board
from snuffle.choices import Backend
from snuffle.data.dataset import read_dataset
from snuffle.data.timing import Floats
from snuffle.device.bundle import write_installed
from snuffle.device.link import Link
from snuffle.device.ports import open_port
from snuffle.device.replay import replay_windows
from snuffle.export.micropython import generate
from snuffle.features.windows import cut_windows
from snuffle.model.model import Model
from snuffle.report.text import describe_settings

Measured = tuple[list[dict[str, float]], list[int]]

PEER_US = 18_300  # emlearn's FFT and forest with float ratios: a stated figure, not run here
_KERNEL_WINDOWS, _FIRMWARE_WINDOWS = 200, 10


def time_kernels(model: Model, windows: Floats) -> Measured:
    """Microseconds by kernel, and the top class, for each window."""
    core = CortexM0()
    nose = load_nose(model, core.viper)
    times_us, tops = [], []
    for window in windows:
        nose.verdict.restart(False)
        for counts in model.to_counts(window.T)[0]:
            core.cycles.clear()  # only the last sample stands between the window and its answer
            nose.feed(array("i", counts), 0)
        times_us.append({name: 1e6 * cycles / CLOCK_HZ for name, cycles in core.cycles.items()})
        times_us[-1]["total"] = sum(times_us[-1].values())
        tops.append(int(np.argmax(nose.scores)))
    return times_us, tops


def time_firmware(model: Model, windows: Floats, image: Path, backend: Backend) -> Measured:
    """The same from the console's bench command, on a whole Pico."""
    with tempfile.TemporaryDirectory() as folder:
        write_installed(Path(folder), load_board(), {"timed": generate(model, backend)}, "armv6m")
        return _bench_each(model, windows, image, Path(folder))


def _bench_each(model: Model, windows: Floats, image: Path, files: Path) -> Measured:
    times_us, tops = [], []
    with emulated_pico(image, files) as port, open_port(port) as serial_port:
        link = Link(serial_port, timeout_s=120)
        link.greet()
        for window in windows:
            tops.append(replay_windows(link, model, window[None])[0]["top"])
            [(_, fields)] = link.command("bench")
            times_us.append({name.removesuffix("_us"): fields[name] for name in sorted(fields)})
    return times_us, tops


def report(title: str, measured: Measured, host: Floats) -> None:
    times_us, tops = measured
    agreed = np.count_nonzero(tops == host.argmax(axis=1))
    print(f"\n{title}: agrees with the host on {agreed} of {len(tops)} windows")
    print(f"{'':14}{'median us':>10}{'worst us':>10}")
    for name in times_us[0]:
        values = [each.get(name, 0) for each in times_us]
        print(f"{name:14}{np.median(values):10.0f}{max(values):10.0f}")
    total_us = np.median([each["total"] for each in times_us])
    print(f"{PEER_US / total_us:.1f}x faster than the {PEER_US / 1000} ms stated for the best peer")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", type=Path, metavar="TRAIN TEST")
    parser.add_argument("--image", type=Path, help="a stock MicroPython image for the Pico")
    parser.add_argument("--classifier", help="tuned over the paper's grid")
    parser.add_argument("--features")
    parser.add_argument("--backend", default="viper", help="of the whole firmware")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        train, test = arguments.datasets or (Path(folder, "train"), Path(folder, "test"))
        if not arguments.datasets:
            snuffle.simulate(train)
            snuffle.simulate(test, rounds=6, day=7, seed=1)
        model, trained = snuffle.train(
            train, classifier=arguments.classifier, features=arguments.features
        )
        assert isinstance(model, Model)
        accuracy = snuffle.evaluate(model, test)["accuracy"]
        data = read_dataset(test, model.header.source)
    print(
        f"{describe_settings(trained['settings'])}; "
        f"{trained['model_bytes']:,} bytes; {accuracy:.3f} from {train.name} to {test.name}"
        + " (simulated)"
        * data.settings.simulated
    )
    windows = cut_windows(data, model.recipe).samples
    windows = np.random.default_rng(0).permutation(windows)[:_KERNEL_WINDOWS]
    report("Kernels alone, emulated", time_kernels(model, windows), model.scores(windows))
    if arguments.image:
        windows = windows[:_FIRMWARE_WINDOWS]
        measured = time_firmware(model, windows, arguments.image, arguments.backend)
        report("Whole firmware, emulated", measured, model.scores(windows))


if __name__ == "__main__":
    main()
