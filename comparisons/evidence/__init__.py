"""What `compare` rests on: whether models are comparable, and whether their figures hold."""
