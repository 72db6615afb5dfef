"""Talking to a sniffer: its port, its console and its storage."""
