"""Follows the room's background, so that a fan is not taken for a voice."""

from collections import deque

from voiced.audio.frames import FRAME_SECONDS

_MEMORY = round(1.6 / FRAME_SECONDS)  # speech always dips within this time
_STEADY_RANGE = 1.7


class NoiseFloor:
    def __init__(self) -> None:
        self._levels: deque[float] = deque(maxlen=_MEMORY)

    def add(self, level: float) -> None:
        self._levels.append(level)

    @property
    def level(self) -> float:
        return min(self._levels, default=0.0)

    @property
    def is_all_there_is(self) -> bool:
        """Nothing has risen above it lately, so nobody is speaking, whatever a model thinks."""
        return len(self._levels) == _MEMORY and max(self._levels) < _STEADY_RANGE * self.level
