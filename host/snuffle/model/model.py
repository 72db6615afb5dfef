"""A trained model, and its file: a zip of model.json and NumPy arrays. Opening one runs no code."""

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, JsonValue, PositiveFloat, TypeAdapter, ValidationError

from snuffle.data.settings import Settings
from snuffle.data.timing import Floats
from snuffle.errors import SnuffleError
from snuffle.features.gate import Gate
from snuffle.features.recipe import Recipe
from snuffle.files import PathLike, write_whole
from snuffle.model.arrays import Reals
from snuffle.model.dense import Dense
from snuffle.model.kernel import Kernel
from snuffle.model.trees import Trees
from snuffle.schema import Schema, first_problem
from snuffle_firmware.protocol import MAX_COUNT

FORMAT = 1
MAX_MODEL_BYTES = 2_000_000_000
_HEADER = "model.json"

Classifier = Trees | Dense | Kernel


class Channel(Schema):
    name: str
    unit: str | None
    counts_log2: int = Field(ge=-100, le=100)  # one unit is 2 ** counts_log2 counts

    @classmethod
    def fit(cls, name: str, unit: str | None, largest: float) -> "Channel":
        counts_log2 = np.floor(np.log2(MAX_COUNT / (largest or 1)))
        return cls(name=name, unit=unit, counts_log2=int(np.clip(counts_log2, -100, 100)))


class Header(Schema):
    recipe: Recipe
    rate_hz: PositiveFloat
    channels: tuple[Channel, ...] = Field(min_length=2)
    labels: tuple[str, ...] = Field(min_length=2)
    gate: Gate
    source: Settings  # how the training files were read
    recordings: tuple[str, ...]  # a hash of each training recording
    scores: dict[str, JsonValue]  # held out


@dataclass(frozen=True)
class Model:
    header: Header
    classifier: Annotated[Classifier, Field(discriminator="family")]
    check_windows: Reals  # raw samples (window, channel, time), replayed after flashing
    check_scores: Reals  # the expected answers (window, label)
    format: int = FORMAT

    @property
    def recipe(self) -> Recipe:
        return self.header.recipe

    @property
    def labels(self) -> tuple[str, ...]:
        return self.header.labels

    @property
    def channels(self) -> list[str]:
        return [channel.name for channel in self.header.channels]

    @property
    def n_features(self) -> int:
        return len(self.recipe.names(self.channels))

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(b"".join(self._members().values())).hexdigest()[:12]

    def scores(self, windows: Floats) -> Floats:
        """Each label's score, from 0 to 1, for windows of shape (window, channel, time)."""
        return self.classifier.scores(self.recipe.extract(windows))

    def to_counts(self, samples: Floats) -> NDArray[np.int32]:
        """Samples (time, channel) as the device takes them.

        The training set fills the 24 bits. Larger samples are not clipped: all the channels are
        halved together until they fit, which leaves their ratios as they are.
        """
        scaled = np.ldexp(samples, [channel.counts_log2 for channel in self.header.channels])
        halvings = max(0, np.frexp(np.abs(scaled).max() / (MAX_COUNT - 1))[1])
        return np.asarray(np.rint(np.ldexp(scaled, -halvings)), np.int32)

    def save(self, path: PathLike) -> None:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for name, member in self._members().items():
                archive.writestr(zipfile.ZipInfo(name), member, zipfile.ZIP_DEFLATED)
        write_whole(Path(path), content.getvalue())

    def _members(self) -> dict[str, bytes]:
        arrays: dict[str, bytes] = {}
        return {_HEADER: _CODEC.dump_json(self, indent=1, context=arrays), **arrays}


_CODEC = TypeAdapter(Model)


def load_model(path: PathLike) -> Model:
    """Open a file that `train` or `Model.save` wrote."""
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive, path)
    except OSError as error:
        raise SnuffleError(f"cannot read {path}: {error.strerror}; check the path") from None
    except ValidationError as error:
        cause = first_problem(error)
    except (zipfile.BadZipFile, zlib.error, ValueError, LookupError, TypeError) as error:
        cause = str(error)
    except (EOFError, RuntimeError, MemoryError):
        cause = "its archive is broken"
    raise SnuffleError(f"{path} is damaged or not a Snuffle model ({cause}); train it again")


def _read(archive: zipfile.ZipFile, path: PathLike) -> Model:
    if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
        raise ValueError(f"it unpacks to over {MAX_MODEL_BYTES // 10**9} GB")
    raw = json.loads(archive.read(_HEADER))
    if raw["format"] > FORMAT:
        raise SnuffleError(
            f"{path} has model format {raw['format']}, and this Snuffle reads up to {FORMAT}; "
            "upgrade Snuffle"
        )
    model = _CODEC.validate_python(raw, context=archive)
    model.classifier.check(model.n_features, len(model.labels))
    count = len(model.check_scores)
    shapes = (count, len(model.channels), model.recipe.window), (count, len(model.labels))
    if not count or (model.check_windows.shape, model.check_scores.shape) != shapes:
        raise ValueError("its check windows have the wrong shape")
    return model


def as_model(model: Model | PathLike) -> Model:
    return model if isinstance(model, Model) else load_model(model)
