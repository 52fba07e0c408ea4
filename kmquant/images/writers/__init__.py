"""One encoder a format: `encode(indexed, effort) -> bytes`."""
