"""Keeps a wake sound of the owner's own out of the request, and the speech over it in.

No notch can, as for the beep. So the frames that hold it wait until its echo has ended.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from voiced.audio.frames import FRAME, FRAME_SECONDS, Samples, rms
from voiced.audio.tape import Lane, Tape
from voiced.hearing.echo.subtraction import REACH, without_echo
from voiced.hearing.heard import Heard
from voiced.hearing.wake.engine import InBackground, Pending

_MOST_HELD = round(4 / FRAME_SECONDS)  # the tape goes back no further
_RESIDUE = 0.1  # of the echo, at its loudest nearby


class Sieve:
    """One serves one request."""

    def __init__(
        self, tape: Tape, hear_again: Callable[[Samples], list[Heard]], in_background: InBackground
    ) -> None:
        self._tape, self._hear_again, self._in_background = tape, hear_again, in_background
        self._held: list[Heard] = []
        self._cleaned: Pending[list[Heard]] | None = None

    def push(self, heard: Heard) -> list[Heard]:
        """The frames that are ready, in their order."""
        is_sounding = Lane.SOUND in heard.sounding
        if not (is_sounding or self._held):
            return [heard]
        self._held.append(heard)
        if not self._cleaned and not (is_sounding and len(self._held) < _MOST_HELD):
            first = round(self._tape.place_at(self._held[0].frame.time)) - REACH
            played = self._tape.stretch(first, REACH + (len(self._held) + 1) * FRAME)
            self._cleaned = self._in_background(self._clean, list(self._held), played)
        if not (self._cleaned and self._cleaned.done()):
            return []
        cleaned, held, self._cleaned, self._held = self._cleaned.result(), self._held, None, []
        return cleaned + held[len(cleaned) :]

    def _clean(self, held: list[Heard], played: Samples) -> list[Heard]:
        left, echo = without_echo(np.concatenate([heard.frame.samples for heard in held]), played)
        cleaned, levels = [], list(map(rms, echo.reshape(-1, FRAME)))
        for n, (heard, again) in enumerate(zip(held, self._hear_again(left), strict=True)):
            is_echo = again.level < _RESIDUE * max(levels[max(0, n - 2) : n + 2])
            speech = (0.0,) * len(again.speech) if is_echo or heard.is_music else again.speech
            frame = replace(heard.frame, samples=again.frame.samples)
            cleaned.append(replace(again, frame=frame, sounding=heard.sounding, speech=speech))
        return cleaned
