"""One reader a format, and the steps they share on the way to upright 8-bit sRGB."""
