"""Tells the person from other talk in the room, such as a television, by how loud each is.

The seconds before a turn show how loud that talk gets, and the wake word how loud the person is.
"""

from collections import deque
from collections.abc import Sequence

from voiced.audio.frames import FRAME_SECONDS, Samples, rms
from voiced.audio.tape import Lane
from voiced.hearing.heard import Cue, Heard
from voiced.hearing.speech import SpeechDetector
from voiced.hearing.wake.engine import InBackground, Pending
from voiced.models.loaded import OnDemand

_MEMORY = round(10 / FRAME_SECONDS)
_WORD, _ITS_LEAD_IN = 11, 5  # frames
_LEAST_TALK, _LATELY = 1 / 3, 30  # a share of the frames, with some among that many last
_APART = 1.9  # or 5.6 dB. Talk that is closer to the person's level may be their own


class Gate:
    """Which frames are loud enough to be the person. With no other talk, all are."""

    def __init__(
        self, talk: Pending[float] | None = None, person: float = 0.0, unasked: bool = False
    ) -> None:
        """If `unasked`, nobody may be there at all, and only a louder voice shows otherwise."""
        self._talk, self._person, self._unasked = talk, person, unasked

    @property
    def is_ready(self) -> bool:
        return not self._talk or self._talk.done()

    def follow(self, level: float) -> None:
        """The level of some speech. With no wake word, only the request shows the person's."""
        self._person = max(self._person, level)

    def passes(self, level: float, share: float) -> bool:
        """Whether `level` is that share of the way, in decibels, from the talk to the person."""
        talk = self._talk.result() if self._talk else 0.0
        if not talk:
            return True
        if self._person < _APART * talk:
            return not self._unasked
        return bool(level >= talk * (self._person / talk) ** share)


class Background:
    def __init__(self, in_background: InBackground) -> None:
        self._in_background = in_background
        self._frames: deque[Samples] = deque(maxlen=_MEMORY)
        self._gate: Gate | None = None

    def add(self, heard: Heard) -> None:
        """A frame from between turns."""
        self._gate = None
        if not heard.is_mixed or heard.sounding == {Lane.MEDIA}:  # what is left of it is other talk
            self._frames.append(heard.clear)

    def forget(self) -> None:
        self._frames.clear()

    def gate(self, cue: Cue, speech: OnDemand) -> Gate:
        """Turns that follow one another share one."""
        if not cue.interrupts and (cue.beeps or (cue.cause == "follow_up" and not self._gate)):
            frames, person = list(self._frames), 0.0
            if cue.word:
                end = len(frames) - round(cue.word.ago / FRAME_SECONDS)
                person = max(map(rms, frames[max(0, end - _WORD) :]), default=0.0)
                del frames[max(0, end - _WORD - _ITS_LEAD_IN) :]
            self._frames = deque(frames, _MEMORY)
            talk = self._in_background(_loudest_talk, frames, speech)
            self._gate = Gate(talk, person, unasked=not cue.beeps)
        return self._gate or Gate()


def _loudest_talk(frames: Sequence[Samples], speech: OnDemand) -> float:
    """0 unless it goes on and on. A sentence or two may be the person's own."""
    detector = SpeechDetector(speech.load())
    levels = [rms(frame) * (max(detector.push(frame)) >= 0.5) for frame in frames]
    is_constant = sum(map(bool, levels)) >= _LEAST_TALK * max(len(levels), _LATELY)
    return max(levels) if is_constant and any(levels[-_LATELY:]) else 0.0
