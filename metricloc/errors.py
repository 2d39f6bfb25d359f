"""The errors that a user can mend. Each message is one line that names the thing and the cause."""


class MetriclocError(Exception):
    """Bad input or a bad set-up, as opposed to a bug."""


class ImageError(MetriclocError):
    """One image cannot be decoded. The rest of its source may be fine."""
