"""What the ears make of a frame, and what that can lead to."""

from collections.abc import Set
from dataclasses import dataclass, field, replace

from voiced.audio.frames import Frame, Samples, silence
from voiced.audio.tape import Lane
from voiced.events import Cause


@dataclass(frozen=True)
class Word:
    name: str
    score: float
    ago: float  # seconds since it ended. Unless it `is_read`, it may not have yet
    is_read: bool = False  # by the speech recogniser

    def older(self, seconds: float) -> "Word":
        return replace(self, ago=self.ago + seconds)


@dataclass(frozen=True)
class Cue:
    """Why a turn begins."""

    cause: Cause
    opening: Samples = field(default_factory=lambda: silence(0))
    """Audio already captured that belongs at the start of the request."""
    word: Word | None = None
    evidence: Samples = field(default_factory=lambda: silence(0))
    """The audio in which the word was heard."""
    interrupts: bool = False
    through_echo: bool = False
    """The voice was told from the reply's echo, so the request need not wait for that to die."""

    @property
    def may_be_stop(self) -> bool:
        """To a question, a stop word is an answer like any other."""
        return self.interrupts or self.word is not None

    @property
    def beeps(self) -> bool:
        """Nobody who is already talking, or has just been asked, needs a prompt."""
        return self.cause in ("word", "manual")


@dataclass(frozen=True, slots=True)
class Heard:
    frame: Frame  # after cancellation and gain
    clear: Samples  # the same without what lies below speech. Every decision goes by this
    level: float
    floor: float  # the level of the room's background
    sounding: Set[Lane]  # what the speaker played within an echo's reach of it
    is_echo: bool  # what is left in it is voiced's own sound, not a person's
    speech: tuple[float, ...] = ()  # a probability for each 32 ms, if it was wanted
    cue: Cue | None = None
    says_stop: bool = False
    has_hunch: bool = False  # what is being said may yet prove to be a wake word

    @property
    def is_mixed(self) -> bool:
        """Whether any of voiced's own sound may be in it."""
        return self.is_echo or bool(self.sounding)

    @property
    def is_music(self) -> bool:
        """All that is in it is what the canceller left of music, which may be a radio's talk."""
        return self.is_echo and Lane.MEDIA in self.sounding
