"""Listens for wake words and stop words, as far as each is wanted."""

from dataclasses import replace
from enum import Enum, auto
from functools import partial

import numpy as np

from voiced.audio.frames import FRAME_SECONDS, RATE, Samples
from voiced.audio.tape import Lane
from voiced.hearing.heard import Cue, Heard, Word
from voiced.hearing.hum import without_hum
from voiced.hearing.wake import WakeDetector
from voiced.hearing.wake.cascade import Cascade
from voiced.hearing.wake.engine import Echo, InBackground, Past
from voiced.hearing.wake.openwakeword import quiet_room
from voiced.hearing.wake.over_echo import OverEcho
from voiced.models.loaded import WakeModels
from voiced.settings.schema import Settings

_KEPT = round(6 / FRAME_SECONDS)  # a slow machine reads a typed word seconds late
_EVIDENCE = 2 * RATE
_STEP = RATE // 100
_SOONER, _LATER = 13, 3  # steps; to lose a request's start is the worse mistake
_DRAWN_OUT, _GAP = 35, 8  # steps
_DIED_AWAY = 0.01  # in power
_QUIET = quiet_room(1)[0]


class Want(Enum):
    """What the machine is listening for. A stage that cannot help with it sleeps."""

    CUE = auto()
    REQUEST = auto()
    CUT_IN = auto()
    DISMISSAL = auto()  # of an alarm


class Words:
    """Over music and the owner's own sounds, both kinds of word are heard in any mode."""

    def __init__(self, settings: Settings, models: WakeModels, in_background: InBackground) -> None:
        self._trigger, self._mode = settings.wake.trigger, settings.barge_in.mode
        self._wakes = WakeDetector.of(models, settings.wake.sensitivity, in_background)
        stops = partial(WakeDetector.of_stops, models, settings.barge_in.stop_words, in_background)
        self._stops, self._lone_stops = stops(), stops(alone=True)
        self._may_cut_in = self._trigger == "word" or self._mode == "wake"
        self._is_duplex = self._mode in ("wake", "speech") and self._may_cut_in
        self._over_echo = OverEcho(Cascade(models))
        self._awake: set[WakeDetector] = set()
        self._past = Past([], _KEPT)

    @property
    def score(self) -> float:
        """Of the last frame, for a meter."""
        return self._wakes.score if self._wakes in self._awake else 0.0

    def forget(self) -> None:
        """Frames have been lost."""
        self._awake.clear()

    def hear(self, heard: Heard, played: Samples | None, want: Want) -> Heard:
        """`heard`, with what the words mean added."""
        echo = None if played is None else Echo(played, heard.is_echo)
        says_stop, may_wake = self._says_stop(heard, echo, want), self._may_wake(heard, want)
        if not self._is_on(self._wakes, may_wake or want is Want.DISMISSAL):
            return replace(heard, says_stop=True) if says_stop else heard
        word = self._wake_word(heard, echo)
        if word and may_wake:
            return replace(heard, cue=self._cue(word))
        if word or says_stop:  # a wake word that may not wake still ends an alarm
            return replace(heard, says_stop=True)
        return replace(heard, has_hunch=True) if self._wakes.has_hunch else heard

    def _may_wake(self, heard: Heard, want: Want) -> bool:
        if want is Want.REQUEST:
            return False
        if self._trigger == "speech" and Lane.MEDIA in heard.sounding:
            return True  # music leaves no onset to find, so the wake word takes its place
        return self._trigger == "word" if want is Want.CUE else self._may_cut_in

    def _says_stop(self, heard: Heard, echo: Echo | None, want: Want) -> bool:
        """Music goes on for hours, in which people say the word in passing."""
        may_stop = want is Want.CUT_IN and (self._mode != "off" or _is_heard_through(heard))
        is_wanted = {
            self._stops: may_stop or want is Want.DISMISSAL,
            self._lone_stops: Lane.MEDIA in heard.sounding and want is Want.CUE,
        }
        awake = [detector for detector in is_wanted if self._is_on(detector, is_wanted[detector])]
        return any(detector.hear(heard.clear, echo) for detector in awake)

    def _cue(self, word: Word) -> Cue:
        audio = self._past.last(_KEPT)
        end = max(0, len(audio) - round(word.ago * RATE))
        if word.is_read:
            end = _gap_near(audio, end)
        return Cue("word", audio[end:], word, audio[max(0, end - _EVIDENCE) :])

    def _is_on(self, detector: WakeDetector, is_wanted: bool) -> bool:
        """One that has slept starts afresh."""
        if not is_wanted:
            self._awake.discard(detector)
        elif detector not in self._awake:
            self._awake.add(detector)
            detector.reset()
            if detector is self._wakes:
                self._past.clear()
        return is_wanted

    def _wake_word(self, heard: Heard, echo: Echo | None) -> Word | None:
        if self._is_duplex or (echo and _is_heard_through(heard)):
            self._past.append(heard.frame.samples)
            self._over_echo.follow(heard, echo and echo.played, self._wakes.has_hunch)
            word = self._wakes.hear(heard.clear, echo)
            return word if word and self._over_echo.allows(word) else None
        # In place of what may hold voiced's words it hears quiet, and can finish an earlier word.
        is_masked = bool(heard.sounding - {Lane.CUE}) or bool(echo and echo.is_all)
        self._past.append(_QUIET if is_masked else heard.frame.samples)
        return self._wakes.hear(_QUIET if is_masked else heard.clear)


def _is_heard_through(heard: Heard) -> bool:
    return not heard.sounding.isdisjoint({Lane.MEDIA, Lane.SOUND})


def _gap_near(audio: Samples, end: int) -> int:
    start = max(0, end - _SOONER * _STEP)
    after = without_hum(audio)[start:]
    powers = np.square(after[: len(after) // _STEP * _STEP].reshape(-1, _STEP)).mean(axis=1)
    near = powers[: _SOONER + _LATER]
    first_of_the_quietest = int(np.argmax(near <= 2 * near.min()))
    return start + _STEP * (_dying_away(powers, near.max()) or first_of_the_quietest)


def _dying_away(powers: np.ndarray, loudest: float) -> int | None:
    """Where a drawn-out word has faded into a pause, if no other sound comes first."""
    powers = powers[: _SOONER + _DRAWN_OUT]
    quiet = powers < loudest * _DIED_AWAY
    gap = int(np.argmax(quiet))
    only_fades = (powers <= 2 * np.minimum.accumulate(powers))[_SOONER:gap].all()
    return gap if only_fades and quiet[gap : gap + _GAP].sum() == _GAP else None
