"""Which files of a folder are recordings, and what each is of."""

import re
from pathlib import Path, PureWindowsPath
from typing import get_args

from snuffle.choices import Target
from snuffle.data.formats import SUFFIXES
from snuffle.data.manifest import MANIFEST_FILE, Row, find_manifest, read_manifest
from snuffle.errors import SnuffleError

BLANKS_FOLDER, REJECTED_FOLDER = "blanks", "rejected"  # that record makes
_NOT_RECORDINGS = (
    "readme",
    "read me",
    "license",
    "licence",
    "notes",
    "~$",
    "manifest",
    "dataset.toml",
)
_SPLITS = {"training", "testing"}  # Edge Impulse's folders, where a file is LABEL.NAME.json


def find_tables(folder: Path) -> list[Path]:
    """From the folder, without hidden files and notes."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(
        path
        for path in paths
        if path.suffix.lower() in SUFFIXES
        and not path.name.lower().startswith(_NOT_RECORDINGS)
        and not any(part.startswith((".", "__")) for part in path.parts)
    )


def has_values(folder: Path) -> bool:
    manifest = find_manifest(folder)
    return manifest.exists() and _targets(read_manifest(manifest)) == ["value"]


def list_recordings(folder: Path, target: Target | None) -> list[Row]:
    """Rows with a file, and one of label and value; the other is empty."""
    manifest = find_manifest(folder)
    rows = read_manifest(manifest) if manifest.exists() else _rows_by_name(folder)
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


def locate(folder: Path, file: str) -> Path:
    """A manifest's file: Windows ignores letter case, and the folder may since have moved."""
    if (path := folder / file.replace("\\", "/")).exists():
        return path
    windows = PureWindowsPath(file)
    for start in range(1, len(windows.parts)) if windows.anchor else [0]:
        found = folder
        for part in windows.parts[start:]:
            alike = [each for each in found.glob("*") if each.name.casefold() == part.casefold()]
            found = alike[0] if len(alike) == 1 else found / part
        if found.is_file():
            return found
    return path


def _targets(rows: list[Row]) -> list[Target]:
    return [name for name in get_args(Target) if any(row.get(name) for row in rows)]


def _rows_by_name(folder: Path) -> list[Row]:
    """Sub-folders are the labels. Without any, garlic_2.csv is garlic."""
    paths = find_tables(folder)
    nested = [path for path in paths if len(path.parts) > 1]
    if nested and not all(len(p.parts) == 2 and p.parts[0] in _SPLITS for p in nested):
        depth = all(path.parts[0] in _SPLITS and len(path.parts) > 2 for path in nested)
        return [{"file": path.as_posix(), "label": path.parts[depth].strip()} for path in nested]
    rows = []
    for path in nested or paths:
        if not (label := re.sub(r"[-_ (]*\d+\)?$", "", path.name.split(".")[0]).strip()):
            raise SnuffleError(
                f"{folder / path} has no label; list the recordings in {MANIFEST_FILE}, "
                "or put them in one sub-folder a label"
            )
        rows.append({"file": path.as_posix(), "label": label})
    return rows
