"""From rows of cells to counts: what is data, and what each label stands for.

A table passes through these steps, which `assemble.py` joins. The numbers are those of the rules in
docs/files.md.

1. `options.py` and `columns.py`: what the user said, and the part that each column plays.
2. `rows.py`: the rows that are observations. It leaves out a second header (`headers.py`), applies
   `where` (`selection.py`) and parses the counts (`numbers.py`). Rows of counts are then compared
   with each other (`table.py`), to find totals (`totals.py` and `sums.py`, rules 1 and 2), the same
   trials twice (`repeats.py`, rule 4) and running totals (`running.py`, rule 5).
3. `tally.py`: their sums by group, segment, date and outcome, less what is `missing.py`.
4. `labels.py` and `strays.py`: which label is heads, the order of faces and groups, and values
   that are probably no outcome.
"""
