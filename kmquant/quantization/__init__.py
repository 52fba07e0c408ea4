"""From full colour to indices: designing a palette, mapping pixels, meeting a target."""
