"""A board file's wiring, drawn as SVG."""

from itertools import groupby
from xml.sax.saxutils import escape

from snuffle.boards.schema import Board

_ROW, _GAP = 22, 14
_PIN_NAMES = {
    "sck": "SCLK",
    "mosi": "DIN",
    "miso": "DOUT",
    "sync_reset": "SYNC/RESET",
    "sample": "sample enable",
    "purge": "purge enable",
    "button": "to ground",
    "battery": "tap",
}


def wiring_svg(board: Board) -> str:
    on_i2c = {
        "ADS1115": board.adc.type == "ads1115",
        "SSD1306": board.screen,
        "SHT4x": board.climate,
    }
    titles = {
        "adc": board.adc.type.upper(),
        "i2c": ", ".join(name for name, fitted in on_i2c.items() if fitted),
        "pumps": "Pump drivers",
        "button": "Button",
        "battery": "VSYS, inside the Pico"
        if board.battery and board.battery.pin == 29
        else "Battery divider",
    }
    shapes, top = [], 10
    for part, found in groupby(board.wires, key=lambda wire: wire[0]):
        wires = [(f"GPIO {pin}", _PIN_NAMES.get(name, name.upper())) for _, name, pin in found]
        wires += [("3V3", "supply"), ("GND", "ground")] * (part in ("adc", "i2c"))
        height = _ROW * (len(wires) + 1) + 6
        shapes += [_box(330, top, 250, height), _text(455, top + 17, titles[part], "middle", True)]
        for row, (left, right) in enumerate(wires, 1):
            y, ink = top + 12 + _ROW * row, {"3V3": "#c22", "GND": "#222"}.get(left, "#27b")
            shapes.append(f'<path d="M190 {y}H330" stroke="{ink}" stroke-width="2"/>')
            shapes += [_text(182, y + 5, left, "end"), _text(338, y + 5, right, "start")]
        top += height + _GAP
    frame = [_box(10, 10, 180, top - _GAP - 10), _text(100, 27, board.name, "middle", True)]
    note = _text(10, top + 6, "From the datasheets; not tested on hardware.", "start")
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="590" height="{top + 16}" '
        'font-family="sans-serif" font-size="14">\n'
        '<rect width="100%" height="100%" fill="white"/>\n'
        + "\n".join([*frame, *shapes, note, "</svg>\n"])
    )


def _box(x: int, y: int, width: int, height: int) -> str:
    return f'<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="#f4f4f4" stroke="#444"/>'


def _text(x: int, y: int, text: str, anchor: str, bold: bool = False) -> str:
    weight = ' font-weight="bold"' * bold
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}"{weight}>{escape(text)}</text>'
