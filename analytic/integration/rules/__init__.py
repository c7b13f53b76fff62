"""The rules that `driver` chooses from. `base` has their one interface."""
