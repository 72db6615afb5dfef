"""Snuffle's loader: starts the firmware and the models whose folders active.txt names."""

import sys

with open("active.txt") as file:
    folders = file.read().split()
sys.path.insert(0, folders[0])

from snuffle_firmware import app

app.run(folders[1:])
