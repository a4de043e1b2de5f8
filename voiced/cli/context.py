"""What every command is given."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import cached_property
from types import SimpleNamespace

TYPE_CHECKING = False  # importing `typing` would slow `voiced ctl` by a tenth
if TYPE_CHECKING:
    from typing import Any, TextIO

    from voiced.service.log import Log
    from voiced.settings.schema import Settings


class Context:
    def __init__(self, args: SimpleNamespace) -> None:
        self.args = args
        self._log: Log | None = None

    @cached_property
    def settings(self) -> Settings:
        return self.read_settings()

    def read_settings(self) -> Settings:
        from voiced.settings import loading

        return loading.load(self.args.config, self.args.set or ())

    @property
    def log(self) -> Log:
        return self._log or self.open_log()

    def open_log(self) -> Log:
        from voiced.service.console import Console
        from voiced.service.conversation import Conversation
        from voiced.service.journal import Journal, is_journal
        from voiced.service.log import Log, Sink, json_lines

        # A descriptor of its own: sounddevice points number 2 at /dev/null while it scans.
        stream = os.fdopen(os.dup(2), "w", errors="backslashreplace")
        usual = "conversation" if getattr(self.args, "foreground", False) else "console"
        writers: dict[str, Callable[[TextIO], Sink]] = {
            "conversation": Conversation,
            "console": Console,
            "json": json_lines,
            "journal": Journal,
        }
        writers["auto"] = Journal if is_journal(stream) else writers[usual]
        self._log = Log(writers[self.args.log_format or "auto"](stream))
        return self._log


def progress_bar(seconds: float) -> Any:
    """A bar for that much audio. It shows on a terminal only, and only if the work is slow."""
    from tqdm import tqdm

    layout = "{l_bar}{bar}| {n:.0f}/{total:.0f} s of audio, {remaining} left"
    return tqdm(
        total=seconds, bar_format=layout, delay=1, leave=False, disable=not sys.stderr.isatty()
    )


def number(low: float, high: float) -> Callable[[str], float]:
    """An argparse type for a number within limits."""
    from argparse import ArgumentTypeError

    def number(text: str) -> float:
        if not low <= float(text) <= high:
            raise ArgumentTypeError(f"{text} is not between {low:g} and {high:g}")
        return float(text)

    return number
