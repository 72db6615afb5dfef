"""Adds recordings to a dataset. Nothing is ever overwritten."""

import csv
import io
import itertools
import random
import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import numpy as np

from snuffle.data.dataset import files_in_label_folders, find_manifest, name_key
from snuffle.data.manifest import as_text, read_manifest, write_manifest
from snuffle.data.settings import SETTINGS_FILE, Settings
from snuffle.data.timing import Floats
from snuffle.errors import SnuffleError
from snuffle.files import PathLike, write_whole
from snuffle.schema import read_toml

MAX_SECONDS = 86_400


def samples_in(seconds: float, rate_hz: float) -> int:
    if not 1 <= seconds <= MAX_SECONDS:
        raise SnuffleError(f"a recording lasts 1 to {MAX_SECONDS} seconds, not {seconds:g}")
    return round(seconds * rate_hz)


class DatasetWriter:
    def __init__(
        self, folder: PathLike, channels: Sequence[str], rate_hz: float, simulated: bool
    ) -> None:
        self.folder = Path(folder)
        self._channels = channels
        self._rate_hz = rate_hz
        self._manifest = find_manifest(self.folder)
        self._rows = read_manifest(self._manifest) if self._manifest.exists() else []
        if not self._rows and files_in_label_folders(self.folder):
            raise SnuffleError(
                f"{self.folder} has recordings in sub-folders, which a manifest would hide; "
                "use a new folder"
            )
        self._prepare_settings(simulated)

    def __len__(self) -> int:
        return len(self._rows)

    def _prepare_settings(self, simulated: bool) -> None:
        path = self.folder / SETTINGS_FILE
        settings = read_toml(path, Settings) if path.exists() else Settings()
        if not path.exists() and not self._rows:
            text = f'channel_unit = "mV"\nsimulated = {str(simulated).lower()}\n'
            write_whole(path, text.encode())
        elif settings.simulated != simulated:
            raise SnuffleError(
                f"simulated and real recordings would mix in {self.folder}; use a new folder"
            )

    def plan(self, labels: Sequence[str], rounds: int, seed: int | None) -> list[tuple[str, str]]:
        """(group, label) pairs: new rounds, shuffled so that drift cannot stand in for a label."""
        labels = [label.strip() for label in labels]
        if not labels or not all(labels) or len(set(map(name_key, labels))) < len(labels):
            raise SnuffleError("labels must be different and not empty, as in --labels garlic,mint")
        if rounds < 1:
            raise SnuffleError("rounds must be at least 1")
        taken = {name_key(row.get("group", "")) for row in self._rows}
        groups = (name for n in itertools.count(1) if (name := f"round{n}") not in taken)
        shuffler = random.Random(seed)
        return [
            (group, label)
            for group in itertools.islice(groups, rounds)
            for label in shuffler.sample(labels, len(labels))
        ]

    def add(
        self, samples_mv: Floats, label: str, group: str, recorded_at: datetime, **notes: str
    ) -> Path:
        """Write one recording, NaN as empty cells, and list it in the manifest."""
        stem = "-".join(re.findall(r"\w+", label.lower()))[:40] or "odour"
        paths = (self.folder / f"{n:03}-{stem}.csv" for n in itertools.count(len(self._rows)))
        path = next(path for path in paths if not path.exists())
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerow(["time_s", *map(as_text, self._channels)])
        header_end = text.tell()
        seconds = np.arange(len(samples_mv)) / self._rate_hz
        formats = ["%.4f"] + ["%.7f"] * len(self._channels)  # a tenth of a count at the top gain
        np.savetxt(text, np.column_stack([seconds, samples_mv]), formats, ",")
        content = text.getvalue()
        write_whole(path, (content[:header_end] + content[header_end:].replace("nan", "")).encode())
        when = recorded_at.isoformat(timespec="seconds")
        self._rows.append(
            {"file": path.name, "label": label, "group": group, "recorded_at": when, **notes}
        )
        write_manifest(self._manifest, self._rows)
        return path
