"""Decides whether the person is cutting in on an answer. The machine acts on what it returns."""

from dataclasses import dataclass, replace

import numpy as np

from voiced.audio.frames import FRAME_SECONDS, Samples
from voiced.audio.tape import Lane
from voiced.events import Cause
from voiced.hearing.heard import Cue, Heard
from voiced.hearing.levels import SustainedLevel
from voiced.hearing.speech import CHUNK_SECONDS
from voiced.models.spelling import says_only
from voiced.settings.schema import BargeIn

_ABOVE_NOISE = 2.0
_LEAD_IN_FRAMES = 4
_DUCK_AFTER, _INTERRUPT_AFTER, _BURST_ENDS_AFTER = 0.09, 0.75, 0.3
_TO_DECIDE = 0.5  # whether it was a wake word
_SENTENCE_ENDS_AFTER = 0.9
_MOST_FRAMES = round(4 / FRAME_SECONDS)
_ANSWERS = ("yes", "yeah", "yep", "sure", "no", "nope")


@dataclass(frozen=True)
class Duck:
    """Make room for what may be a voice."""


@dataclass(frozen=True)
class Remark:
    """Speech that has ended, too short to be an interruption."""

    speech: Samples


@dataclass(frozen=True)
class CutIn:
    mode: str
    cue: Cue | None  # None if all they want is quiet


class Interruption:
    """One watches one answer, from the end of the request to the end of the reply."""

    def __init__(self, settings: BargeIn) -> None:
        self.leak = 0.0
        """The highest sustained level during the reply, after any cancellation."""
        self._settings = settings
        self._level = SustainedLevel()
        self._burst: list[Samples] = []
        self._spoken = self._pause = 0.0
        self._remarked = False

    def step(self, heard: Heard, replying: bool) -> Duck | Remark | CutIn | None:
        """Until it is `replying`, only a word counts."""
        mode = self._settings.mode
        if heard.says_stop or (heard.cue and heard.cue.word):
            is_cancelled = mode != "off" or Lane.MEDIA in heard.sounding
            cue = heard.cue and replace(heard.cue, interrupts=True, through_echo=is_cancelled)
            return CutIn("speech" if mode == "speech" else "wake", cue)
        if not replying:
            return None
        sustained = self._level.push(heard.clear)
        self.leak = max(self.leak, sustained)
        if mode == "speech":
            return self._follow_speech(heard)
        if mode == "level":
            self._burst.append(heard.frame.samples)
            del self._burst[: -2 - _LEAD_IN_FRAMES]
            if sustained >= max(self._settings.level, _ABOVE_NOISE * heard.floor):
                return None if heard.is_echo else self._cut_in()
        return None

    @property
    def undecided(self) -> bool:
        """Whether somebody may be cutting in, which the next frames would prove."""
        return self._spoken > 0 or self._remarked

    def conclude(self) -> CutIn | None:
        """There is no more time: speech that has lasted until now is an interruption."""
        return self._cut_in() if self._talking else None

    def understand(self, remark: Remark, text: str, asking: bool) -> CutIn | None:
        """`asking` is whether the reply has reached the question that it ends with."""
        if says_only(text, self._settings.stop_words):
            return CutIn("speech", None)
        if asking and says_only(text, _ANSWERS):
            return CutIn("speech", _spoken_over("follow_up", remark.speech))
        return None

    def follow_up(self, unread: Remark | None) -> Cue:
        """The cue for the answer to the reply, with any of it that has been said already."""
        said = ([unread.speech] if unread else []) + (self._burst if self._talking else [])
        return _spoken_over("follow_up", np.concatenate(said)) if said else Cue("follow_up")

    @property
    def _talking(self) -> bool:
        return self._spoken >= _DUCK_AFTER

    def _follow_speech(self, heard: Heard) -> Duck | Remark | CutIn | None:
        self._burst.append(heard.frame.samples)
        audible = not heard.is_echo and heard.level > _ABOVE_NOISE * heard.floor
        for probability in heard.speech:
            if audible and probability >= 0.5:
                self._spoken += CHUNK_SECONDS
                self._pause = 0.0
            else:
                self._pause += CHUNK_SECONDS
        if self._spoken >= _INTERRUPT_AFTER + heard.has_hunch * _TO_DECIDE:
            return self._cut_in()
        remark = None
        if self._pause >= _BURST_ENDS_AFTER:
            if self._talking:
                remark, self._remarked = Remark(np.concatenate(self._burst)), True
            self._spoken = 0.0
        # A remark is kept for a while, in case it was the start of a sentence.
        self._remarked &= self._pause < _SENTENCE_ENDS_AFTER and len(self._burst) < _MOST_FRAMES
        if not self.undecided:
            del self._burst[:-_LEAD_IN_FRAMES]
        return Duck() if self._talking else remark

    def _cut_in(self) -> CutIn:
        return CutIn(self._settings.mode, _spoken_over("barge_in", np.concatenate(self._burst)))


def _spoken_over(cause: Cause, speech: Samples) -> Cue:
    return Cue(cause, speech, interrupts=True, through_echo=True)
