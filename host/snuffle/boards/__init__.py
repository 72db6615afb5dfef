"""Board files: what a model must fit, and how the firmware finds its ADC."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from snuffle.errors import SnuffleError
from snuffle.files import PathLike
from snuffle.schema import Schema, read_toml

DEFAULT_BOARD = "pico"
_CLOCKS_PER_CONVERSION = 51_200


class Adc(Schema):
    spi: int
    clock_hz: int = Field(ge=300_000, le=8_400_000)
    gain: Literal[1, 2, 4, 8, 16, 32, 64, 128]


class Pins(Schema):
    sck: int
    mosi: int
    miso: int
    cs: int
    drdy: int
    clkin: int
    sync_reset: int


class Pumps(Schema):
    sample: int
    purge: int


class Board(Schema):
    name: str
    arch: str
    cpu_hz: PositiveInt
    model_bytes: PositiveInt
    rate_hz: PositiveFloat
    channels: tuple[str, str, str, str]
    adc: Adc
    pins: Pins
    pumps: Pumps | None = None

    @model_validator(mode="after")
    def _check_rate(self) -> Self:
        if self.adc.clock_hz % (self.rate_hz * _CLOCKS_PER_CONVERSION):
            raise ValueError(
                f"adc.clock_hz must be a multiple of {_CLOCKS_PER_CONVERSION} x rate_hz"
            )
        return self


def load_board(board: PathLike = DEFAULT_BOARD) -> Board:
    """A built-in board by name, or a board file by path."""
    built_in = {path.stem: path for path in Path(__file__).parent.glob("*.toml")}
    path = built_in.get(str(board).lower(), Path(board))
    if not path.is_file():
        raise SnuffleError(
            f"no board named {board}; use {', '.join(sorted(built_in))} or the path of a board file"
        )
    return read_toml(path, Board)


def board_or_none(board: PathLike) -> Board | None:
    return None if str(board).lower() == "none" else load_board(board)
