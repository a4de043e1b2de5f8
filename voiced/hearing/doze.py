"""Lets all of the hearing sleep in a room where nothing has happened for a while.

By then each stage's memory holds only the room's steady noise, so the frames that it misses would
have changed nothing.
"""

from collections import deque

from voiced.audio.frames import FRAME_SECONDS, Frame
from voiced.hearing.wake.openwakeword import quiet_room
from voiced.hearing.wake.stillness import Stillness

_AFTER = round(5 / FRAME_SECONDS)
_LEAD_IN = 4  # frames, which may hold the soft start of a word


class Doze:
    def __init__(self) -> None:
        self._stillness = Stillness(usual=quiet_room(1)[0])
        self._calm = 0
        self._skipped: deque[Frame] = deque(maxlen=_LEAD_IN)

    def skips(self, frame: Frame) -> bool:
        self._calm = self._calm + 1 if self._stillness.is_still(frame.samples) else 0
        if self._calm > _AFTER:
            self._skipped.append(frame)
        return self._calm > _AFTER

    def lead_in(self) -> list[Frame]:
        """The last that were skipped, once."""
        frames = list(self._skipped)
        self._skipped.clear()
        return frames

    def rouse(self) -> None:
        self._calm = 0
        self._skipped.clear()
