"""What the textbook models are built from: any prior as a variable, and the likelihoods."""
