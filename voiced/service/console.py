"""The log for a person: plain lines, and on a terminal a live status line below them."""

import os
from typing import TextIO

from voiced.service.log import Entry, describe

_ERASE_LINE = "\r\x1b[K"
RED, GREEN, YELLOW, DIM = 31, 32, 33, 2
_COLOURS = {"warning": YELLOW, "error": RED, "wake": GREEN, "state": DIM}
_METER_WIDTH = 20
_METER_FLOOR_DB = -70


class Console:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.live = stream.isatty() and os.environ.get("TERM") != "dumb"
        self._colour = self.live and not os.environ.get("NO_COLOR")

    def __call__(self, entry: Entry) -> None:
        line = describe(entry)
        if "t" in entry:
            line = f"{entry['t']:8.2f}  {line}"
        self.print(line, _COLOURS.get(entry["level"]) or _COLOURS.get(entry["event"]))

    @property
    def width(self) -> int:
        return (self.live and os.get_terminal_size(self._stream.fileno()).columns) or 80

    def print(self, line: str, colour: int | None = None) -> None:
        if self._colour and colour:
            line = f"\x1b[{colour}m{line}\x1b[0m"
        self._write(f"{_ERASE_LINE * self.live}{line}\n")

    def show(self, state: str, level_db: float, score: float) -> None:
        filled = round(_METER_WIDTH * min(1, max(0, 1 - level_db / _METER_FLOOR_DB)))
        meter = "#" * filled + "." * (_METER_WIDTH - filled)
        status = f"{state:<9} [{meter}] {level_db:4.0f} dB  wake {score:.2f}"
        self._write_status(status)

    def _write_status(self, line: str) -> None:
        self._write(_ERASE_LINE + line[: self.width - 1])  # one that wrapped could not be erased

    def _write(self, text: str) -> None:
        self._stream.write(text)
        self._stream.flush()
