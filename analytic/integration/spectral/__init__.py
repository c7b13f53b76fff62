"""Smooth distributions from the points of a cubature rule. Start at `fourier`."""
