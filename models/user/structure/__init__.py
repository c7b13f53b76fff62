"""What a graph shows of a model: its sparsity, its families and its linear parts."""
