"""What NUTS samples, and how it is run.

Start with `target.py`. A target is the textbook model (`textbook.py`), the same model in other
coordinates (`reparameterised/`), or a user's own (`user_model/`). `compiled.py` compiles its
density, `sampler.py` runs NUTS on that, and `bridge.py` and `integrals.py` integrate it.
"""
