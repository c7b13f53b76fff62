"""Blood at the scene matches the defendant's type, which 1% of people have.

The prosecutor says that the chance of innocence is therefore 1%. The match does multiply the
odds of guilt by 100, but where they end depends on where they began.
"""

import obverse as ob

match = {"guilty": 1, "innocent": 0.01}
for suspects in (1_000_000, 10):
    case = ob.bayes_rule({"guilty": 1, "innocent": suspects - 1}, match)
    print(
        f"One of {suspects:,} suspects: Bayes factor {case.bayes_factor('guilty'):.0f}, "
        f"P(guilty) = {case['guilty']:.2g}"
    )
