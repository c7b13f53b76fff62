"""Copy, rewrite and evaluate PyTensor graphs. `batch` runs every density."""
