"""dataset.toml: what a recording's own file does not say."""

from pathlib import Path
from typing import Self

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from snuffle.schema import Schema, read_toml

SETTINGS_FILE = "dataset.toml"


class Exposure(Schema):
    """When odour reaches the sensor, counted from a recording's first sample."""

    start_s: NonNegativeFloat = 0
    sample_s: PositiveFloat | None = None
    purge_s: NonNegativeFloat = 0
    cycles: PositiveInt = 1
    skip_cycles: NonNegativeInt = 0

    @model_validator(mode="after")
    def _check_cycles(self) -> Self:
        if self.skip_cycles >= self.cycles:
            raise ValueError("skip_cycles must be less than cycles")
        if self.cycles > 1 and self.sample_s is None:
            raise ValueError("cycles needs sample_s")
        return self

    def spans(self, rate_hz: float, samples: int) -> list[range]:
        """The exposed runs of sample indices."""
        if self.sample_s is None:
            return [range(round(self.start_s * rate_hz), samples)]
        spans = []
        for cycle in range(self.skip_cycles, self.cycles):
            start = round((self.start_s + cycle * (self.sample_s + self.purge_s)) * rate_hz)
            if start >= samples:
                break
            spans.append(range(start, min(start + round(self.sample_s * rate_hz), samples)))
        return spans


class Settings(Schema):
    rate_hz: PositiveFloat | None = None
    columns: tuple[str, ...] | None = None
    channels: tuple[str, ...] | None = None
    unit: str | None = None
    channel_unit: str | None = None
    simulated: bool = False
    exposure: Exposure = Exposure()

    def completed_by(self, model: "Settings") -> "Settings":
        """These settings, with the gaps filled from a model's. The model decides the channels."""
        return self.model_copy(
            update={
                "rate_hz": self.rate_hz or model.rate_hz,
                "columns": self.columns or model.columns,
                "channels": model.channels,
            }
        )


def settings_for(folder: Path, model: Settings | None = None) -> Settings:
    """The dataset.toml of a folder or, since a label's folder has none, of its parent."""
    for path in (folder / SETTINGS_FILE, folder.absolute().parent / SETTINGS_FILE):
        if path.is_file():
            settings = read_toml(path, Settings)
            return settings.completed_by(model) if model else settings
    return model.model_copy(update={"simulated": False}) if model else Settings()
