"""Opens a model file. That runs no code."""

import json
import zipfile
import zlib
from pathlib import Path

from pydantic import ValidationError

from snuffle.errors import SnuffleError
from snuffle.files import PathLike
from snuffle.model.model import Model
from snuffle.model.quantity import QuantityModel
from snuffle.model.stored import FORMAT, HEADER_FILE, Stored, codec
from snuffle.schema import first_problem

AnyModel = Model | QuantityModel
MAX_MODEL_BYTES = 1_000_000_000


def load_model(path: PathLike) -> AnyModel:
    """Open a file that `train` or a model's `save` wrote."""
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive, path)
    except OSError as error:
        raise SnuffleError(f"cannot read {path}: {error.strerror}; check the path") from None
    except ValidationError as error:
        cause = first_problem(error)
    except (zipfile.BadZipFile, zlib.error, ValueError, LookupError, TypeError) as error:
        cause = str(error)
    except (EOFError, RuntimeError, MemoryError, ArithmeticError):
        cause = "its archive is broken"
    raise SnuffleError(f"{path} is damaged or not a Snuffle model ({cause}); train it again")


def _read(archive: zipfile.ZipFile, path: PathLike) -> AnyModel:
    if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
        raise ValueError(f"it unpacks to over {MAX_MODEL_BYTES // 10**9} GB")
    raw = json.loads(archive.read(HEADER_FILE))
    if raw["format"] > FORMAT:
        raise SnuffleError(
            f"{path} has model format {raw['format']}, and this Snuffle reads up to {FORMAT}; "
            "upgrade Snuffle"
        )
    kind = {each.kind: each for each in (Model, QuantityModel)}[raw["kind"]]
    model: AnyModel = codec(kind).validate_python(raw, context=archive)
    model.check()
    return model


def as_model(model: AnyModel | PathLike) -> AnyModel:
    return model if isinstance(model, Stored) else load_model(model)


def refuse_to_replace(output: PathLike | None) -> None:
    """A model may be saved only over another model, or an empty file."""
    if not output or not (path := Path(output)).exists():
        return
    empty = path.is_file() and not path.stat().st_size
    if not (empty or (zipfile.is_zipfile(path) and zipfile.Path(path, HEADER_FILE).exists())):
        raise SnuffleError(f"{output} exists and is not a model; choose another name with -o")
