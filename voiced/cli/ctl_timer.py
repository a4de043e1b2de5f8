"""`voiced ctl timer`."""

from __future__ import annotations

import re
from datetime import timedelta

from voiced.errors import VoicedError
from voiced.service import client

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_UNIT = r"(?:(h)(?:ours?|rs?)?|(m)(?:inutes?|ins?)?|(s)(?:econds?|ecs?)?)(?![a-z])"
_PART = rf"(\d+(?:\.\d+)?) ?{_UNIT} ?(?:and (?=\d))?"


def run(words: list[str]) -> list[dict[str, Any]]:
    """Returns the timers that are left."""
    match words:
        case [] | ["list"]:
            reply = client.ask("timers")
        case ["cancel", *name]:
            reply = client.ask("cancel_timer", text=" ".join(name))
        case _:
            seconds, rest = _split(" ".join(words[words[0] == "set" :]))
            reply = client.ask("set_timer", seconds=seconds, text=rest)
    return list(reply["timers"])


def describe(timers: list[dict[str, Any]]) -> str:
    def clock(seconds: float) -> str:
        return str(timedelta(seconds=round(seconds)))

    rows = (
        f"{'ringing' if t['ringing'] else clock(t['left'])} {'paused ' * t['paused']}"
        f"of {clock(t['seconds'])}  {t['name']}"
        for t in timers
    )
    return "\n".join(row.rstrip() for row in rows) or "no timers"


def _split(text: str) -> tuple[float, str]:
    """The seconds that `text` begins with, and the rest."""
    if parts := re.match(rf"(?:{_PART})+(?:(?<= )|$)(?!\d)", text, re.IGNORECASE):
        found = re.findall(_PART, parts[0].lower())
        seconds = sum(float(count) * (3600 if h else 60 if m else 1) for count, h, m, _ in found)
    elif parts := re.match(rf"\d+(?: |$)(?!\d|{_UNIT}|days?\b)", text, re.IGNORECASE):
        seconds = float(parts[0])
    else:
        raise VoicedError(f"{text!r} does not begin with a duration, such as 90, 10m or 1h30m")
    return seconds, text[parts.end() :]
