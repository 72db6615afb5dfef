"""Simulated sensors, fake chips, and the virtual sniffer that runs the firmware on them."""
