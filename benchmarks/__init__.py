"""Timings: cycle counts on an emulated Pico, and ratios measured in one run."""
