"""From bytes to rows of cells. Nothing here knows what the cells mean.

`opening.py` turns any source into a `Sheet`. A text goes through `layout.py` (or `lists.py`, if no
column was named) to find its header, `text.py` to tell its rows from its other lines, and
`delimited.py` to divide the rows. A workbook is written out as CSV and takes the same way.
"""
