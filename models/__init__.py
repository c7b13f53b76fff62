"""The sampled side: PyMC models and NUTS. It never sees the exact answer.

`coin.py`, `die.py`, `rate.py` and `groups.py` hold the models. `run.py` samples any of them: as it
is written, or reparameterised where `choice.py` says that NUTS would fail on it.
"""
