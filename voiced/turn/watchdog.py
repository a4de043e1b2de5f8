"""Bounds the time in each state, and the time between frames."""

import asyncio
import math
from typing import NoReturn

from voiced.tasks import is_set_within, now

DEAF_AFTER = 1.5


class Watchdog:
    """It only sets Events. The machine decides what they mean."""

    def __init__(self) -> None:
        self.starved = asyncio.Event()
        self.expired = asyncio.Event()
        self._frame_due = now() + DEAF_AFTER
        self._state_due = math.inf
        self._moved = asyncio.Event()

    def feed(self) -> None:
        self._frame_due = now() + DEAF_AFTER

    def arm(self, seconds: float) -> None:
        """Bound a state that has just been entered."""
        self.expired = asyncio.Event()
        self.move(now() + seconds)

    def move(self, deadline: float) -> None:
        if deadline < self._state_due:  # a later one is found when the earlier one comes
            self._moved.set()
        self._state_due = deadline

    async def run(self) -> NoReturn:
        while True:
            if now() >= self._frame_due:
                self._frame_due = math.inf
                self.starved.set()
            if now() >= self._state_due:
                self._state_due = math.inf
                self.expired.set()
            self._moved.clear()
            wait = min(self._frame_due, self._state_due) - now()
            await is_set_within(self._moved, min(max(wait, 0.001), DEAF_AFTER))
