"""Recordings and datasets: read, check, write."""
