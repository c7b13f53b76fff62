"""The only place that sets the exact side against the sampled side."""
