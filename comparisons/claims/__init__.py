"""Someone's formula or draws, matched to a posterior.

A formula starts at `formula.py`: `forms.py` reads it, `survey.py` chooses points, and `gap.py`
compares the densities there. Draws start at `samples.py`.
"""
