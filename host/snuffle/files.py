"""Reading text, and writing files so that they appear whole or not at all."""

import os
from pathlib import Path

from snuffle.errors import SnuffleError

PathLike = str | os.PathLike[str]


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise SnuffleError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None
    except OSError as error:
        raise SnuffleError(f"cannot read {path}: {error.strerror}; check the path") from None


def write_whole(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise SnuffleError(f"cannot write {path}: {error.strerror}; choose another path") from None
