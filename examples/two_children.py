"""A family has two children, one of them a boy. Is there a girl? It depends on how we know."""

import obverse as ob

families = ["BB", "BG", "GB", "GG"]
told = ob.bayes_rule(families, {family: float("B" in family) for family in families})
met = ob.bayes_rule(families, {family: family.count("B") / 2 for family in families})

print(f"Told that at least one is a boy: P(a girl) = {1 - told['BB']:.4f}")
print(f"Met one at random, a boy:        P(a girl) = {1 - met['BB']:.4f}")
