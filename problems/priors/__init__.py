"""The priors as records, their spelling, and other libraries' distributions."""
