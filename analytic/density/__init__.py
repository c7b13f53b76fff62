"""A posterior from a plain log density."""
