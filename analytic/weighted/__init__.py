"""Summaries of weighted draws, each with its standard error. They know nothing of any sampler."""
