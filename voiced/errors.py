"""The one kind of failure that is shown as a line instead of a traceback."""


class VoicedError(Exception):
    """Something the user can put right. The message names the cause."""

    def __init__(self, cause: str, fix: str | None = None) -> None:
        super().__init__(f"{cause}: {fix}" if fix else cause)
        self.cause, self.fix = cause, fix


class Misuse(VoicedError):
    """Of the command line."""
