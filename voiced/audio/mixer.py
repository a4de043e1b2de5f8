"""One output stream that stays open, and sums all that plays.

Stopping a PortAudio stream drops its tail, and USB speakerphones swallow the start of a new one.
So the card asks `Mixer.fill` for audio all the time, and gets silence when there is none.
"""

import asyncio
from collections.abc import Callable

import numpy as np

from voiced.audio.frames import FRAME_SECONDS, RATE, Samples, Sound, mono
from voiced.audio.playback import Playback
from voiced.audio.tape import Lane, Tape
from voiced.events import Emit, Problem, Trouble, Underflowed
from voiced.tasks import now

_STUCK_SECONDS = 0.4
_REPORT_EVERY = 10.0
_AUDIBLE = 1e-4  # three 16-bit steps
_MEDIA_FALLS, _MEDIA_RISES = 0.06, 0.5  # seconds for 20 dB


class Mixer:
    def __init__(self, emit: Emit) -> None:
        self.volume = 1.0
        self._emit, self._loop = emit, asyncio.get_running_loop()
        self._playing: tuple[Playback, ...] = ()  # only the loop replaces it
        self._underflows, self._reported_at = 0, now()
        self.attach(None)

    def attach(self, rate: int | None) -> None:
        """Begin a new stream, or with None go without one. The card calls this."""
        for playback in self._playing:
            self._retire(playback)
        self.present = rate is not None
        self.rate = rate or RATE
        self.failed = asyncio.Event()
        self.position = 0
        self.tape = Tape(self.rate)
        self._ducks = dict.fromkeys(Lane, (1.0, 0.0))
        self._media_gain = 1.0
        self._checked, self._stuck_for = (0, now()), 0.0

    @property
    def is_idle(self) -> bool:
        return not self._playing

    def prepare(self, sound: Sound, lane: Lane = Lane.CUE) -> Playback:
        playback = Playback(self.rate, lane)
        playback.append(sound)
        playback.finish()
        return playback

    def start(self, playback: Playback) -> None:
        self._playing += (playback,)
        if not self.present:
            self._fail("there is none")

    async def play(self, playback: Playback, tail: Callable[[], float] = lambda: 0.0) -> None:
        """Return `tail()` seconds after its last sample has sounded. Cancelling this stops it."""
        self.start(playback)
        try:
            await playback.ended.wait()
            if playback.ended_at is not None and not playback.starved:
                while (wait := playback.ended_at + tail() - now()) > 0.001:  # noqa: ASYNC110
                    await asyncio.sleep(min(wait, FRAME_SECONDS))  # its length is being learnt
        finally:
            playback.stop()

    def duck(self, lane: Lane, gain: float, seconds: float) -> None:
        """It lapses after `seconds`, or with the stream."""
        self._ducks[lane] = gain, self.position + seconds * self.rate

    def check(self) -> None:
        """Call this with each frame from the microphone, to find a speaker that has stopped.

        Only time in which frames came counts, so a paused process does not blame the speaker.
        """
        if self._underflows and now() > self._reported_at + _REPORT_EVERY:  # music may never end
            self._report_underflows()
        if self._playing:
            position, time = self._checked
            self._checked = self.position, now()
            waited = min(now() - time, FRAME_SECONDS)
            self._stuck_for = self._stuck_for + waited if self.position == position else 0.0
            if self._stuck_for >= _STUCK_SECONDS:
                self._fail("it has stopped playing")

    def fill(self, out: Samples, time: float, underflow: bool = False) -> None:
        """Write the block whose first row will sound at `time`, on the card's thread."""
        out = out.reshape(len(out), -1)
        out.fill(0)
        lanes = set()
        for playback in self._playing:
            if playback.ended_at is None:
                samples = playback.render(len(out), time, self._gain(playback, len(out)))
                is_too_wide = samples.shape[1] > out.shape[1]
                out[: len(samples)] += mono(samples)[:, np.newaxis] if is_too_wide else samples
                # A rest in music is part of it.
                if playback.lane is Lane.MEDIA or np.abs(samples).max(initial=0) > _AUDIBLE:
                    lanes.add(playback.lane)
                if playback.ended_at is not None:
                    self._loop.call_soon_threadsafe(self._retire, playback)
        if lanes:
            self._underflows += underflow
            np.minimum(np.maximum(out, -1, out=out), 1, out=out)
            self.tape.record(self.position, time, mono(out), lanes)
        self.position += len(out)

    def _gain(self, playback: Playback, count: int) -> float:
        duck, until = self._ducks[playback.lane]
        gain = duck if self.position < until else 1.0
        if playback.lane is Lane.MEDIA:
            if playback.played:
                earlier, seconds = self._media_gain, count / self.rate
                gain = max(gain, earlier / 10 ** (seconds / _MEDIA_FALLS))
                gain = min(gain, earlier * 10 ** (seconds / _MEDIA_RISES))
            self._media_gain = gain
        return self.volume * gain

    def _fail(self, cause: str) -> None:
        self.failed.set()
        self._stuck_for = 0.0
        self._emit(Problem(Trouble.SPEAKER_FAILED, cause))
        for playback in self._playing:
            playback.failure = cause
            self._retire(playback)

    def _retire(self, playback: Playback) -> None:
        self._playing = tuple(other for other in self._playing if other is not playback)
        playback.ended.set()
        self._report_underflows()

    def _report_underflows(self) -> None:
        count, self._underflows, self._reported_at = self._underflows, 0, now()
        if count:
            self._emit(Underflowed(count))
