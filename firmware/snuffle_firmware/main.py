"""Snuffle's loader: starts the firmware and model folders that active.txt names."""

import sys

with open("active.txt") as file:
    for folder in file.read().split():
        sys.path.insert(0, folder)

from snuffle_firmware import app

app.run()
