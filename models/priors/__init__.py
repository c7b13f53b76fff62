"""Each prior as PyMC writes it, and as point masses and densities."""
