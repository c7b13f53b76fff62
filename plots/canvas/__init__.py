"""Drawing tools that know nothing of problems: curves, rows, text and the house style.

Margins, sizes and the counts at which a picture changes its form were chosen by eye. None of them
changes a figure that is shown.
"""
