"""Keeps music going to the mixer, through pauses, gaps and changes of the sound card."""

import asyncio

from voiced.audio.frames import Sound
from voiced.audio.mixer import Mixer
from voiced.audio.playback import Playback
from voiced.audio.tape import Lane

_AHEAD = 4.0  # seconds
_FIRST_LEAD = 1.0  # that must have come before it starts. Each gap doubles it
_SLACK = 0.5


class Deck:
    """Whatever ends a `Playback`, another takes over what it had left."""

    def __init__(self, mixer: Mixer) -> None:
        self.filled = asyncio.Event()
        """Enough has come to play, or all that will."""
        self._mixer, self._lead = mixer, _FIRST_LEAD
        self._playback = Playback(mixer.rate, Lane.MEDIA, patience=0, channels=2)
        self._unpaused = asyncio.Event()
        self._unpaused.set()

    @property
    def is_empty(self) -> bool:
        return not self._playback.seconds

    async def write(self, sound: Sound) -> None:
        """Waits while enough is buffered."""
        self._playback.append(sound)
        if self._playback.left >= self._lead:
            self.filled.set()
        while (excess := self._playback.left - _AHEAD) > 0:
            self.filled.set()
            await self._unpaused.wait()
            await asyncio.sleep(excess + _SLACK)

    def finish(self) -> None:
        self._playback.finish()
        self.filled.set()

    def pause(self, paused: bool) -> None:
        if paused:
            self._unpaused.clear()
            self._playback.stop()
        else:
            self._unpaused.set()

    async def run(self) -> None:
        """Returns once all has been played, after `finish`."""
        mixer = self._mixer
        while not self._playback.is_over:
            await self.filled.wait()
            await self._unpaused.wait()
            if not (self._unpaused.is_set() and mixer.present) or mixer.failed.is_set():
                await asyncio.sleep(_SLACK)
                continue
            self._playback = self._playback.continued(mixer.rate)
            await mixer.play(self._playback)
            if self._playback.starved and not self._playback.finished:
                self._lead = min(2 * self._lead, _AHEAD)
                self.filled.clear()
