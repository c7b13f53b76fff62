"""Make the README's picture: python examples/readme_picture.py [docs/images/check.png]"""

import sys

from matplotlib.figure import Figure

import obverse as ob

coin = ob.Coin(heads=7, tails=3, prior=ob.Beta(10, 10))
result = ob.check(coin, random_seed=1)

figure = Figure(figsize=(10, 3.3), layout="constrained")
left, right = figure.subplots(1, 2)
figure.draw_without_rendering()  # settles the size of the axes, which the legends are fitted to
ob.plots.posterior(coin, left).set_title("The exact answer: 7 heads, 3 tails")
ob.plots.draws(result, right).set(
    title=f"NUTS against it: {result.verdict}", xlabel=left.get_xlabel()
)
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "check.png", dpi=130)
