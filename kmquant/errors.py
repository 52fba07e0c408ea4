"""Everything kmquant raises on purpose. A message is one line: the cause, then the remedy."""


class KmquantError(Exception):
    """Base of all kmquant errors."""


class OptionError(KmquantError, ValueError):
    """An option or argument is impossible, whatever the input."""


class InputError(KmquantError):
    """An image or palette cannot be read, or cannot be processed as asked."""


class OutputError(KmquantError):
    """A file cannot be written, or its format cannot hold the result."""


class TargetError(KmquantError):
    """A quality or size target cannot be met."""


class NotBuiltError(KmquantError, ImportError):
    """The compiled kernels are missing."""
