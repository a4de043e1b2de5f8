"""Bounds the time in each state, and the time between frames."""

import asyncio
import math
from collections.abc import Callable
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
        self._followed: Callable[[], float] | None = None
        self._moved = asyncio.Event()

    def feed(self) -> None:
        """A frame has come."""
        self._frame_due = now() + DEAF_AFTER
        if self._followed:
            self._move(self._followed())

    def arm(self, seconds: float) -> None:
        """Bound a state that has just been entered."""
        self.expired, self._followed = asyncio.Event(), None
        self._move(now() + seconds)

    def follow(self, deadline: Callable[[], float]) -> None:
        """Bound the state by a deadline that moves. It is read again with each frame."""
        self._followed = deadline
        self._move(deadline())

    def _move(self, deadline: float) -> None:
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
