"""The tests behind a verdict. Each says what it found, in numbers and in a sentence.

Start with `draws.py`. It scores the draws (`scores.py`), and tests each scalar (`marginal.py`) and
their dependence (`dependence.py`). `densities.py` and `evidence.py` need no draws.
"""
