"""Takes the speaker's echo out of what the microphone hears."""

from collections import deque
from collections.abc import Set
from typing import NamedTuple

import numpy as np

from voiced.audio.frames import FRAME, RATE, Frame, Samples, rms, silence
from voiced.audio.tape import Lane, Tape
from voiced.hearing.echo import speex
from voiced.hearing.echo.alignment import LATEST, WINDOW, Alignment
from voiced.hearing.echo.delay import Delay
from voiced.hearing.echo.likeness import likenesses
from voiced.hearing.hum import without_hum

_RINGING = 0.4  # an echo lasts this many seconds after its peak
_EARLY = 0.16  # a sound can come this long before its timestamp
_HISTORY = 32  # frames
_REHEARSALS = (0, 4, 10, 20, 32)  # frames after the echo was found
_OFTEN, _SELDOM = 3, 24  # frames, once the alignment is settled, and while it is seen to hold
_A_LONG_SOUND = 125  # frames
_ALIKE = 0.5
_RESIDUE = 0.1


class Cleaned(NamedTuple):
    samples: Samples
    played: Samples | None  # the sound whose echo may be in them
    is_echo: bool  # what is left is the speaker's, not a person's


class EchoCanceller:
    """While nothing plays it only delays the audio, by the 20 ms that cancelling does."""

    def __init__(self) -> None:
        self._filtering = False
        self.alignment = Alignment()
        self._speex: speex.Speex | None = None
        self._heard: deque[Samples] = deque([silence(FRAME)] * _HISTORY, _HISTORY)
        self._cleaned: deque[Samples] = deque([silence(FRAME)] * 3, 3)
        self._index = 0
        self._active_frames = self._learnt_frames = 0
        self._was_echo = False

    def set_filtering(self, filtering: bool) -> None:
        """Without it no sample is changed, and the frames that are echo are only marked."""
        if filtering:
            speex.library()
        self._filtering = filtering

    def clean(self, frame: Frame, tape: Tape, known: Delay, lanes: Set[Lane]) -> Cleaned:
        """It works only while one of `lanes` sounds."""
        self.alignment.latest = max(LATEST, round(known.most * RATE) + FRAME)
        self._heard.append(frame.samples)
        samples = np.concatenate([self._heard[-2][-speex.BLOCK :], frame.samples[: -speex.BLOCK]])
        delay = self.alignment.delay if self.alignment.found else self.alignment.latest
        since, until = frame.time - delay / RATE - _RINGING, frame.end + _EARLY - known.least
        if lanes.isdisjoint(tape.sounding(since, until)):
            self._active_frames = 0
            return Cleaned(samples, None, False)

        self.alignment.advance((frame.index - self._index) * FRAME, tape.place_at(frame.end))
        self._index = frame.index
        self._active_frames += 1
        if frame.index % self._frames_between_measurements == 0:
            self.alignment.measure(tape, without_hum(self._last(WINDOW // FRAME)))
        played = self.alignment.played(tape, FRAME)
        # Until an echo is found there may be none, and filtering could only harm the voice.
        if self.alignment.found and self._filtering:
            samples = self._cancel(tape, played)
        self._cleaned.append(samples)
        self._was_echo = self._is_echo(tape)
        return Cleaned(samples, played, self._was_echo)

    @property
    def _frames_between_measurements(self) -> int:
        if self._active_frames > _A_LONG_SOUND and (self._was_echo or not self.alignment.found):
            return _SELDOM
        return 1 if self._learning or self._active_frames <= 10 else _OFTEN

    @property
    def _learning(self) -> bool:
        return self._learnt_frames <= _REHEARSALS[-1]

    def _cancel(self, tape: Tape, played: Samples) -> Samples:
        """A new filter goes over the recent past several times, and so learns in a second."""
        self._speex = self._speex or speex.Speex()
        frames = 2 if self._active_frames == 1 else 1  # its last block was in the last reply
        if self._learnt_frames in _REHEARSALS:
            frames = _HISTORY
        self._learnt_frames += bool(played.any())
        if frames > 1:
            played = self.alignment.played(tape, frames * FRAME)
        return self._speex.cancel(self._last(frames), played)[-FRAME:]

    def _is_echo(self, tape: Tape) -> bool:
        """Whether what is left is faint beside what was removed, or still follows the tape."""
        if self._active_frames > _A_LONG_SOUND and not self.alignment.found:
            return False  # the speakerphone cancels it
        left = without_hum(np.concatenate(self._cleaned))
        if self._speex and self._filtering:
            removed = rms(without_hum(self._last(3)))
            if self._learning:  # it then leaves more of a loud passage, and for longer
                removed = 2 * max(removed, rms(without_hum(self._last(10))))
            if rms(left[-FRAME:]) < _RESIDUE * removed:
                return True
        candidates = without_hum(self.alignment.candidates(tape, len(left)))
        return bool(likenesses(left, candidates, floor=0.01).max() > _ALIKE)

    def _last(self, frames: int) -> Samples:
        return np.concatenate(list(self._heard)[-frames:])
