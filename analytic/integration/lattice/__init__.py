"""The trapezoid rule on a whitened lattice. `refinement` drives the rest."""
