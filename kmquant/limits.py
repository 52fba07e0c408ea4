"""Past these, input is refused at once. Help shows them, so this module imports nothing."""

MAX_PIXELS = 300_000_000  # frames included; a "200-megapixel" phone photo passes with room
# In all the frames of an animation that is read a frame at a time, and in one: 4K passes.
MAX_STREAMED_PIXELS, MAX_STREAMED_FRAME = 1_000_000_000, 9_000_000
MAX_FRAMES = 20_000  # over 13 minutes at 25 a second
MAX_WIDTH = 1_000_000  # pixels in a row, as in libpng
MAX_RESTARTS = 10_000
MAX_LINKS = 2_000  # times that links lead one walk into a folder where it has been
MAX_STDIN_BYTES = 512 << 20  # of a pipe that is read whole: an image, a palette or a list of names
