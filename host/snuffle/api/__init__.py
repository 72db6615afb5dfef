"""Each command as a Python call. `snuffle` exports them by name."""
