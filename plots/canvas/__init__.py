"""Drawing tools that know nothing of problems: curves, rows, text and the house style."""
