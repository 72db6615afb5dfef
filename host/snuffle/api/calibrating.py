"""calibrate: correct a model for a chip that has aged, or for another chip."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from snuffle.data.dataset import name_key, read_dataset
from snuffle.data.recording import Recording, read_recording
from snuffle.data.settings import settings_for
from snuffle.errors import SnuffleError
from snuffle.features.cycles import CycleRecipe
from snuffle.features.windows import cut_or_refuse
from snuffle.files import PathLike
from snuffle.model.loading import AnyModel, as_model, refuse_to_replace
from snuffle.model.model import Model, channel_profile
from snuffle.model.sniffs import sniff_recording

_SECONDS = 30
_MOST_OCTAVES = 1.5


def calibrate(
    model: AnyModel | PathLike,
    files: Sequence[PathLike] = (),
    *,
    label: str,
    output: PathLike | None = None,
    port: str | None = None,
    prompt: Callable[[str], object] = input,
) -> tuple[Model, dict[str, Any]]:
    """Set each channel's gain so that recordings of `label` respond as they did in training.

    With no files, it records 30 s from the device. Nothing is retrained.
    """
    model = as_model(model)
    if not isinstance(model, Model):
        raise SnuffleError("calibrate is for models that name odours; record and train this again")
    keys = list(map(name_key, model.labels))
    if name_key(label) not in keys:
        raise SnuffleError(f"the model does not know {label}; use {', '.join(model.labels)}")
    target = keys.index(name_key(label))
    refuse_to_replace(output)
    recordings = [
        read_recording(file, settings_for(Path(file).parent, model.header.source)) for file in files
    ] or _record(model, model.labels[target], port, prompt)
    for recording in recordings:
        model.check_rig(recording)
    windows = np.concatenate([cut_or_refuse(each, model.recipe) for each in recordings])
    count, windows = len(windows), model.header.gate.whole(windows)
    windows = windows[np.array(model.header.gate.judge(windows)) > 0]
    if 2 * len(windows) < count:
        raise SnuffleError(f"there is too little signal to calibrate with; hold it nearer {label}")
    octaves = model.profiles[target] - channel_profile(windows, model.recipe)
    if (worst := np.abs(octaves).max()) > _MOST_OCTAVES:
        name = model.channels[np.abs(octaves).argmax()]
        raise SnuffleError(
            f"{name} is {2**worst:.3g} times weaker or stronger "
            f"than it was for {label}: too much for drift; check the odour and the wiring, "
            "or train again"
        )
    channels = [
        channel.model_copy(update={"gain_log2": round(gain, 5)})
        for channel, gain in zip(model.header.channels, octaves.tolist(), strict=True)
    ]
    corrected = replace(model, header=model.header.model_copy(update={"channels": tuple(channels)}))
    # Each sitting has its own small error in the gains, and these sittings' now stays in the model.
    first_time = not any(channel.gain_log2 for channel in model.header.channels)
    rule = model.rule.widened(1 + first_time / len(recordings))
    corrected = replace(corrected, rule=rule, check_outputs=corrected.scores(model.check_windows))
    before, after = (_named(each, recordings, target) for each in (model, corrected))
    if not after:
        raise SnuffleError(
            f"no gains make this look like {label}; check the odour, or train on this chip"
        )
    if output:
        corrected.save(output)
    return corrected, {
        "gains": dict(zip(model.channels, np.exp2(octaves).tolist(), strict=True)),
        "named_before": before,
        "named_after": after,
        "id": corrected.id,
        "simulated": any(each.settings.simulated for each in recordings),
    }


def _record(
    model: Model, label: str, port: str | None, prompt: Callable[[str], object]
) -> list[Recording]:
    from snuffle.api.recording import record

    timing: dict[str, Any] = {"seconds": _SECONDS}
    if isinstance(model.recipe, CycleRecipe):
        timing = model.recipe.exposure.model_dump(include={"sample_s", "purge_s", "cycles"})
    with tempfile.TemporaryDirectory() as folder:
        record(
            folder,
            [label],
            rounds=1,
            blanks=False,
            recovery_s=0,
            port=port,
            prompt=prompt,
            **timing,
        )
        return read_dataset(folder, model.header.source).recordings


def _named(model: Model, recordings: Sequence[Recording], target: int) -> float:
    sniffs = [sniff for each in recordings for sniff in sniff_recording(model, each)]
    return sum(sniff.answer == model.labels[target] for sniff in sniffs) / len(sniffs)
