"""An urn of 10 balls holds 3 or 6 black ones, at even odds. A black one is drawn. Which urn?"""

import obverse as ob

urn = ob.bayes_rule({"3 black": 1 / 2, "6 black": 1 / 2}, {"3 black": 3 / 10, "6 black": 6 / 10})
print(urn)
print(f"\nP(3 black) = {urn['3 black']:.4f}")

# The ball is not put back, and the next one is white.
urn = urn.update({"3 black": 7 / 9, "6 black": 4 / 9})
print(f"After a white ball too, P(3 black) = {urn['3 black']:.4f}")
