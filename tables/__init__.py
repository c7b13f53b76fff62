"""Read counts and draws from files, and write files safely."""
