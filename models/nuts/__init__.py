"""What NUTS samples: transforms, targets, compiling and running."""
