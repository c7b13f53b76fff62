"""The sampled side: PyMC models and NUTS. It never sees the exact answer.

`coin.py`, `die.py`, `rate.py` and `groups.py` hold the models. `run.py` samples any of them, by way
of the targets in `nuts/`.
"""
