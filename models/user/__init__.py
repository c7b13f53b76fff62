"""A user's PyMC model as plain functions."""
