"""Quadrature, peaks, roots and special functions. Nothing here knows of Bayes."""
