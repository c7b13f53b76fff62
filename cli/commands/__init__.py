"""One file for each command: what it asks of the library, and its own options."""
