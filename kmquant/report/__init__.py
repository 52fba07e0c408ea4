"""One record of what happened to an image, and views of it."""
