"""From a stream of frames to a GIF, APNG or WebP, holding only a window of them at a time."""
