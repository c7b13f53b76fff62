"""Someone's formula or draws, matched to a posterior."""
