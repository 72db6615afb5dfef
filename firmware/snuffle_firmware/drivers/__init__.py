"""One chip a file. Buses and pins are passed in."""
