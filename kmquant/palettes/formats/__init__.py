"""One module a format: `write(palette)`, and `read(content)` where the format is read."""
