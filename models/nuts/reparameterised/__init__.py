"""Targets for the problems on which NUTS fails in the textbook model's own coordinates.

Each density is log prior + log likelihood + log Jacobian. Start with `transform.py`, the change of
variables that they share, and then `poisson.py`, the simplest of them.
"""
