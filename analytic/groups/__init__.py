"""Groups: unpooled, pooled and partly pooled; their contrasts, and the best of them."""
