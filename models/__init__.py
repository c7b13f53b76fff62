"""The sampled side: PyMC models and NUTS. It never sees the exact answer."""
