"""Ways to integrate a block of variables out of a model. `base` has their one interface."""
