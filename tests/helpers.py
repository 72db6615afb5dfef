import contextlib
import subprocess
import sys

import numpy as np
from scipy.signal import lfilter

from snuffle.device.link import Link
from snuffle.device.ports import open_port


def run_snuffle(*arguments, **options):
    command = [sys.executable, "-m", "snuffle", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=200, **options)


@contextlib.contextmanager
def linked(port):
    with open_port(port) as serial_port:
        link = Link(serial_port)
        link.greet()
        yield link


def response(rng, label, channels=4, samples=300, noise=0.02):
    """A random gas input through lags that depend on the label alone."""
    sensor = np.random.default_rng([7, label])
    gas = lfilter([1], [1, -0.6], rng.normal(size=samples))
    poles, gains = sensor.uniform(0.5, 0.95, channels), sensor.uniform(0.3, 3, channels)
    signals = [
        gain * lfilter([1], [1, -pole], gas) for pole, gain in zip(poles, gains, strict=True)
    ]
    return np.column_stack(signals) + rng.normal(0, noise, (samples, channels)) + 40


def write_recording(path, samples, rate_hz=20, names=None):
    names = names or [f"ch{n + 1}" for n in range(samples.shape[1])]
    path.parent.mkdir(parents=True, exist_ok=True)
    table = np.column_stack([np.arange(len(samples)) / rate_hz, samples])
    np.savetxt(path, table, "%.10g", ",", header=",".join(["time_s", *names]), comments="")
    return path


def write_dataset(folder, classes=2, takes=2, seed=0, rate_hz=20, scales=1, **shape):
    rng = np.random.default_rng(seed)
    for label in range(classes):
        for take in range(takes):
            samples = response(rng, label, **shape) * scales
            write_recording(folder / f"gas{label:02}" / f"{take}.csv", samples, rate_hz)
    return folder
