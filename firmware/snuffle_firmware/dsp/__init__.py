"""Fixed-point features. Their float definitions are in snuffle.features."""
