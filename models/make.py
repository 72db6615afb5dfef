"""Makes the ready-made models, for the simulated chip that `--port virtual` has: make models."""

import tempfile
from pathlib import Path
from typing import Any

import snuffle

_SIMULATIONS: dict[str, dict[str, Any]] = {
    "solvents": {},
    "spices": {"labels": ["garlic", "rosemary", "chili"]},
    "liquors": {"samples": "liquors"},
}

if __name__ == "__main__":
    for name, options in _SIMULATIONS.items():
        with tempfile.TemporaryDirectory() as folder:
            snuffle.simulate(folder, **options)
            snuffle.train(folder, Path(__file__).with_name(f"{name}.model"), report=False)
