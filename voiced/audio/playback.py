"""A sound that may still be arriving while it plays."""

import asyncio
import math
from collections import deque

import numpy as np

from voiced.audio.frames import Samples, Sound, silence
from voiced.audio.resample import Resampler
from voiced.audio.tape import Lane

BUFFER_SECONDS = 30.0  # a writer that is further ahead than this waits
_FADE_SECONDS = 0.01


class Playback:
    """The loop writes it and the card's thread renders it. Times are on the loop's clock."""

    def __init__(
        self, rate: int, lane: Lane, patience: float = math.inf, channels: int = 1
    ) -> None:
        """It gives up once the card has played `patience` seconds with nothing from it."""
        self.lane = lane
        self.seconds = 0.0
        self.finished = False
        self.began_at = math.inf
        self.ended_at: float | None = None
        self.ended = asyncio.Event()
        self.starved = False
        self.failure: str | None = None
        """What is wrong with the speaker, if it could not play this."""
        self._rate, self._patience, self._channels = rate, patience, channels
        self._resampler = Resampler(rate, rate, channels)
        self._chunks: deque[Samples] = deque()
        self._rendered = self._missed = 0
        self._gain: float | None = None
        self._stopped = False

    @property
    def played(self) -> float:
        """How many of its `seconds` have gone to the card."""
        return self._rendered / self._rate

    @property
    def left(self) -> float:
        return self.seconds - self.played

    @property
    def is_over(self) -> bool:
        """All that it will ever hold has gone to the card."""
        return self.finished and not self._chunks

    def append(self, sound: Sound) -> None:
        if sound.rate != self._resampler.rate_in:
            self._add(self._resampler.flush())
            self._resampler = Resampler(sound.rate, self._rate, self._channels)
        self._add(self._resampler.push(sound.samples))
        self.seconds += sound.seconds

    async def write(self, sound: Sound) -> None:
        """`append`, then wait while too much is buffered."""
        self.append(sound)
        if (excess := self.left - BUFFER_SECONDS) > 0:
            await asyncio.sleep(excess + 1)

    def finish(self) -> None:
        """No more audio will come."""
        self._add(self._resampler.flush())
        self.finished = True

    def stop(self) -> None:
        """Fade out within the next block."""
        self._stopped = True

    def continued(self, rate: int) -> "Playback":
        """Unless it is playing: a new one that holds what was not played."""
        sequel = Playback(rate, self.lane, self._patience, self._channels)
        if rate == self._rate:
            sequel._chunks, sequel._resampler = self._chunks, self._resampler
            sequel.seconds, sequel.finished = self.left, self.finished
        else:
            for chunk in self._chunks:
                sequel.append(Sound(chunk, self._rate))
            if self.finished:
                sequel.finish()
        sequel._gain = None if self._gain is None else 0.0  # it fades in if this was cut off
        return sequel

    def render(self, count: int, time: float, gain: float) -> Samples:
        """Up to `count` rows that will sound from `time` on. A change of gain is ramped."""
        stopped, finished = self._stopped, self.finished  # read first: the loop may be writing
        fade = round(_FADE_SECONDS * self._rate)
        gain *= not stopped
        earlier = gain if self._gain is None else self._gain
        samples = self._take(min(count, fade if earlier else 0) if stopped else count)
        if taken := len(samples):
            if earlier != gain:
                ramp = np.interp(np.arange(taken), [0, min(fade, taken)], [earlier, gain])
                samples = samples * ramp.astype(np.float32)[:, np.newaxis]
            elif gain != 1:
                samples = samples * gain
            self._gain, self._missed = gain, 0
            self._rendered += taken
            self.began_at = min(self.began_at, time)
        self._missed += count - taken
        self.starved = not finished and self._missed > self._patience * self._rate
        if stopped or self.starved or (finished and not self._chunks):
            self.ended_at = time + taken / self._rate
        return samples

    def _add(self, samples: Samples) -> None:
        if len(samples):
            self._chunks.append(samples.reshape(-1, self._channels))

    def _take(self, count: int) -> Samples:
        taken = []
        while self._chunks and count:
            chunk = self._chunks.popleft()
            if len(chunk) > count:
                self._chunks.appendleft(chunk[count:])
            taken.append(chunk[:count])
            count -= len(taken[-1])
        if len(taken) == 1:  # nearly always
            return taken[0]
        return np.concatenate([silence(0).reshape(0, self._channels), *taken])
