"""The distribution of one scalar, under SciPy's names."""
