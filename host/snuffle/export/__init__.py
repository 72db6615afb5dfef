"""From a model to generated MicroPython."""
