"""flash: from a model to a device."""

from typing import Any

import numpy as np

from snuffle.api.ports import is_virtual, resolve_port, virtual_model_path
from snuffle.boards import DEFAULT_BOARD, load_board
from snuffle.choices import Backend
from snuffle.data.timing import Floats
from snuffle.device.bundle import bundles_for
from snuffle.device.installer import open_installer
from snuffle.device.link import Link
from snuffle.device.ports import VIRTUAL, connected_boards
from snuffle.device.replay import check_stored_windows, replay_windows
from snuffle.errors import SnuffleError
from snuffle.export.budget import checked_code
from snuffle.export.check import outputs_of
from snuffle.export.micropython import describe
from snuffle.files import PathLike
from snuffle.model.loading import AnyModel, as_model
from snuffle.model.quantity import QuantityModel
from snuffle_firmware.protocol import live_mismatch


def flash(
    model: AnyModel | PathLike | None = None,
    *,
    port: str | None = None,
    board: PathLike = DEFAULT_BOARD,
    backend: Backend = "viper",
) -> dict[str, Any]:
    """Install the firmware, and the model if one is given; otherwise the device keeps its own.

    The upload is verified and tried out before one rename makes it the active one.
    """
    target = load_board(board)
    loaded = None if model is None else as_model(model)
    if loaded and (mismatch := live_mismatch(describe(loaded), target.model_dump())):
        raise SnuffleError(
            f"{mismatch}; train on recordings from this board, or replay yours through it with "
            "snuffle evaluate --on-device"
        )
    code, size = checked_code(loaded, target, backend) if loaded else (None, None)
    with resolve_port(port, target) as name, open_installer(name) as installer:
        installer.remove_unused()
        bundles = bundles_for(target, code, installer.arch())
        folders = [bundle.folder for bundle in bundles]
        if not loaded:
            folders += installer.active_folders()[1:]
        installer.upload(bundles)
        _check(installer.try_out(folders), loaded)
        installer.interrupt()
        installer.switch_to(folders)
        installer.remove_unused()
        link = installer.restart()
        _check(link, loaded)
    if loaded and port == VIRTUAL:
        loaded.save(virtual_model_path())
    return {
        "port": port or name,
        "board": target.name,
        "firmware": link.info["firmware"],
        "model": link.info["model"],
        "model_bytes": size,
        "replayed_windows": len(loaded.check_windows) if loaded else 0,
        "simulated": is_virtual(link),
    }


def _check(link: Link, model: AnyModel | None) -> None:
    if model:
        check_stored_windows(link, model)


def compare_on_device(
    model: AnyModel, windows: Floats, port: str | None, board: PathLike, backend: Backend
) -> dict[str, Any]:
    """How near the firmware comes to the host. Nothing stays on the device."""
    windows = model.header.gate.whole(windows) if model.pumped else windows
    if not len(windows):
        raise SnuffleError("every cycle has a stuck channel, so the device reads none; check it")
    target = load_board(board)
    code = checked_code(model, target, backend)[0]
    port = port or (None if connected_boards() else VIRTUAL)
    with resolve_port(port, target) as name, open_installer(name) as installer:
        arch = installer.arch()
        bundles = bundles_for(target, code, arch)
        installer.upload(bundles)
        link = installer.try_out([bundle.folder for bundle in bundles])
        looks = replay_windows(link, model, windows)
        installer.interrupt()
        installer.remove_unused()
        installer.reboot()
    device = "virtual sniffer" if is_virtual(link) else name
    result = {"device": f"{device} ({f'viper for {arch}' if arch else 'plain Python'})"}
    expected = model.outputs(windows)
    gap = float(np.abs(outputs_of(looks) - expected).max())
    if isinstance(model, QuantityModel):
        return result | {"max_difference": gap}
    agreement = float(np.mean([look["top"] for look in looks] == expected.argmax(axis=1)))
    return result | {"agreement": agreement, "max_score_difference": gap}
