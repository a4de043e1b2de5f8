"""The one kind of failure that is shown as a line instead of a traceback."""


class VoicedError(Exception):
    """Something the user can put right. The message names the cause."""
