"""Loading PyMC, and building and evaluating graphs with it. It knows nothing of coins."""
