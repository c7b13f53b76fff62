"""What can be asked of a posterior: predictions, sequences and sensitivity."""
