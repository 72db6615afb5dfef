"""The shipped firmware on an emulated Pico: it boots, samples in its real interrupt, and sniffs.

    python -m benchmarks.pico_sniff RPI_PICO.uf2

Only here are float32, small integers and hard interrupts real. It fails unless the odour is named
with no sample lost and 100 KB of heap free, and a quantity matches the host's.
"""

import sys
import tempfile
from pathlib import Path

import snuffle
from benchmarks.pico import ODOUR, emulated_pico
from snuffle.boards import load_board
from snuffle.device.bundle import write_installed
from snuffle.device.link import Link
from snuffle.device.ports import open_port
from snuffle.device.replay import replay_windows
from snuffle.export.micropython import generate

_LEAST_FREE_BYTES = 100_000


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        snuffle.simulate(Path(folder, "solvents"))
        snuffle.simulate(Path(folder, "liquors"), samples="liquors")
        models = {name: snuffle.train(Path(folder, name))[0] for name in ("solvents", "liquors")}
        codes = {name: generate(model) for name, model in models.items()}
        write_installed(Path(folder, "flash"), load_board(), codes, "armv6m")
        with (
            emulated_pico(Path(sys.argv[1]), Path(folder, "flash")) as name,
            open_port(name) as port,
        ):
            link = Link(port, timeout_s=600)
            link.greet()
            answer = list(link.sniff(1))[-1][1]
            link.greet()
            lost, free = link.info["lost"], link.info["heap_free"]
            print(f"Over simulated {ODOUR}: {answer}; {lost} samples lost; {free:,} bytes free")
            link.switch_model("liquors")
            meter = models["liquors"]
            [value] = replay_windows(link, meter, meter.check_windows[:1])
            gap = abs(value - meter.check_outputs[0])
            print(f"A quantity is {gap:.2g} from the host's; {link.info['heap_free']:,} bytes free")
            print(dict(link.command("bench")))
    sys.exit(answer["label"] != ODOUR or lost > 0 or free < _LEAST_FREE_BYTES or gap > 0.05)


if __name__ == "__main__":
    main()
