"""Validation: held-out scores, and whether they can be trusted."""
