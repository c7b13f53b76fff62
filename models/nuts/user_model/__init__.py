"""The targets for a user's own PyMC model (`target.py`) or function (`function.py`)."""
