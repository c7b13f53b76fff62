"""From rows of cells to counts: what is data, and what each label stands for."""
