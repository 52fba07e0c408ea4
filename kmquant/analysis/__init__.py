"""Ways to understand an image rather than to shrink it."""
