"""A folder of labelled recordings, read where they lie."""

import contextlib
import math
import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import get_args

from snuffle.choices import Target
from snuffle.data.columns import is_context, words
from snuffle.data.dates import read_dates
from snuffle.data.manifest import MANIFEST_FILE, Row, read_manifest
from snuffle.data.recording import Recording, read_recording
from snuffle.data.settings import SETTINGS_FILE, Settings, settings_for
from snuffle.errors import SnuffleError
from snuffle.files import PathLike
from snuffle.progress import track
from snuffle_firmware.protocol import same_rate

BLANKS_FOLDER, REJECTED_FOLDER = "blanks", "rejected"  # that record makes
_TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".log"}
_NOT_RECORDINGS = ("readme", "license", "licence", "notes")


@dataclass(frozen=True)
class Entry:
    recording: Recording
    label: str  # empty for a quantity
    value: float | None
    group: str  # empty if none is given
    recorded_at: datetime | None
    context: dict[str, float]  # humidity, temperature and pressure
    device: str = ""


@dataclass(frozen=True)
class Dataset:
    folder: Path
    entries: list[Entry]

    @property
    def labels(self) -> list[str]:
        return sorted({entry.label for entry in self.entries})

    @property
    def quantity(self) -> bool:
        return self.entries[0].value is not None

    @property
    def recordings(self) -> list[Recording]:
        return [entry.recording for entry in self.entries]

    @property
    def channels(self) -> tuple[str, ...]:
        return self.entries[0].recording.channels

    @property
    def settings(self) -> Settings:
        return self.entries[0].recording.settings


def name_key(name: str) -> str:
    """Labels and groups that differ only in case or spacing are one."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def read_dataset(
    folder: PathLike, model: Settings | None = None, target: Target | None = "label"
) -> Dataset:
    """Read every recording. A model's settings supply what the dataset's own leave out.

    With no `target`, it is whichever of label and value the manifest has.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise SnuffleError(f"{folder} is not a folder; give the folder that holds the recordings")
    settings = settings_for(folder, model)
    spellings: dict[str, str] = {}
    entries: list[Entry] = []
    rows = _list_recordings(folder, target)
    dates = read_dates([row.get("recorded_at", "") for row in rows], str(find_manifest(folder)))
    for row, date in zip(track(rows, "Reading"), dates, strict=True):
        path = folder / row["file"].replace("\\", "/")
        recording = read_recording(path, settings)
        if entries:
            recording = _match(recording, entries[0].recording, settings)
        label = spellings.setdefault(name_key(row["label"]), row["label"])
        value = _number(row, settings.unit or "") if row["value"] else None
        group, context = name_key(row.get("group", "")), recording.context | _context(row)
        entries.append(Entry(recording, label, value, group, date, context, row.get("device", "")))
    return Dataset(folder, entries)


def files_in_label_folders(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.glob("*/**/*")
        if path.suffix.lower() in _TABLE_SUFFIXES
        and not path.name.lower().startswith(_NOT_RECORDINGS)
        and not any(part.startswith((".", "__")) for part in path.relative_to(folder).parts)
    )


def find_manifest(folder: Path) -> Path:
    """Manifest.CSV counts too: passing it over would silently lose its groups."""
    found = [path for path in folder.glob("*") if path.name.lower() == MANIFEST_FILE]
    return found[0] if found else folder / MANIFEST_FILE


def has_values(folder: Path) -> bool:
    manifest = find_manifest(folder)
    return manifest.exists() and _targets(read_manifest(manifest)) == ["value"]


def _targets(rows: list[Row]) -> list[Target]:
    return [name for name in get_args(Target) if any(row.get(name) for row in rows)]


def _context(row: Row) -> dict[str, float]:
    numbers = {name: re.search(r"-?\d+([.,]\d+)?", row[name]) for name in row if is_context(name)}
    return {k: float(v[0].replace(",", ".")) if v else math.nan for k, v in numbers.items()}


def _number(row: Row, unit: str) -> float:
    text = row["value"].removesuffix(unit).removesuffix("%").strip()
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise SnuffleError(
            f"the value of {row['file']}, {text}, may have a decimal comma or a thousands "
            f"separator; write it in {MANIFEST_FILE} with a decimal point, or with neither"
        )
    with contextlib.suppress(ValueError):
        if math.isfinite(value := float(text.replace(",", "."))):
            return value
    raise SnuffleError(
        f"the value of {row['file']}, {text!r}, is not a number; correct it in {MANIFEST_FILE}"
    )


def _list_recordings(folder: Path, target: Target | None) -> list[Row]:
    """Rows with a file, and one of label and value; the other is empty."""
    manifest = find_manifest(folder)
    if manifest.exists():
        rows = read_manifest(manifest)
    else:
        paths = [path.relative_to(folder) for path in files_in_label_folders(folder)]
        rows = [{"file": path.as_posix(), "label": path.parts[0].strip()} for path in paths]
    if not rows:
        raise SnuffleError(
            f"{folder} has no recordings; list them in {MANIFEST_FILE}, "
            "or put them in one sub-folder a label"
        )
    found = _targets(rows)
    if not target and len(found) > 1:
        raise SnuffleError(f"{manifest} has labels and values; choose one with --target")
    target = target or (found or ["label"])[0]
    if target not in found:
        raise SnuffleError(
            f"this needs a {target} for each recording, and {folder} has none; "
            f"give them in a {target} column of {MANIFEST_FILE}"
        )
    for row in rows:
        if not (row.get("file") and row.get(target)):
            raise SnuffleError(
                f"{manifest}: the row {','.join(row.values())} lacks a file or a {target}; "
                "fill it in, or remove the row"
            )
    return [row | {"label": "", "value": "", target: row[target]} for row in rows]


def _match(recording: Recording, first: Recording, settings: Settings) -> Recording:
    """The recording with the first one's channels in the first one's order."""
    if not same_rate(recording.rate_hz, first.rate_hz):
        raise SnuffleError(
            f"{recording.path} is at {recording.rate_hz:g} Hz, but {first.path} is at "
            f"{first.rate_hz:g} Hz; keep one rate in a dataset"
        )
    if recording.channels == first.channels:
        return recording
    if set(map(words, recording.channels)) != set(map(words, first.channels)):
        raise SnuffleError(
            f"{recording.path} has channels {', '.join(recording.channels)}, but {first.path} has "
            f"{', '.join(first.channels)}; remove one, or list shared channels in {SETTINGS_FILE}"
        )
    return read_recording(recording.path, settings.model_copy(update={"channels": first.channels}))
