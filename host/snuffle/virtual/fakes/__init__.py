"""The board under the firmware. This package runs inside the virtual sniffer's interpreter,
so it keeps to what MicroPython has, and imports nothing from the rest of Snuffle.
"""
