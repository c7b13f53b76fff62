"""The joint distribution of a die's probabilities."""
