"""Hears each frame once, in every state."""

from dataclasses import replace
from functools import partial

import numpy as np

from voiced.audio.frames import FRAME, Frame, Samples, rms
from voiced.audio.health import MicrophoneHealth
from voiced.audio.tape import Lane, Tape
from voiced.events import DelayLearnt, Emit
from voiced.hearing.background import Background
from voiced.hearing.completion import CompletionModel
from voiced.hearing.doze import Doze
from voiced.hearing.echo import EchoCanceller, speex
from voiced.hearing.echo.delay import Delay
from voiced.hearing.heard import Cue, Heard
from voiced.hearing.hum import AboveHum
from voiced.hearing.levels import NoiseFloor
from voiced.hearing.listening import FixedTime, Listener, UntilFinished
from voiced.hearing.notch import BeepNotch
from voiced.hearing.onset import Onset
from voiced.hearing.sieve import Sieve
from voiced.hearing.speech import SpeechDetector
from voiced.hearing.wake.engine import InBackground
from voiced.hearing.words import Want, Words
from voiced.models.loaded import WakeModels
from voiced.settings.schema import Settings

_QUICK = 0.1  # a delay that any echo tail allows for
_RINGING = 0.25  # how long a room sounds after the echo's end
_BEEP_ECHO = 0.7  # how long the beep is filtered out for, unless the speaker is slower still
# By whether a reply can be talked over, and whether a request is being recorded.
_CANCELLED = {
    (False, False): {Lane.MEDIA, Lane.SOUND},
    (False, True): {Lane.MEDIA},
    (True, False): {Lane.MEDIA, Lane.VOICE, Lane.SOUND},
    (True, True): {Lane.MEDIA, Lane.VOICE},
}


class Ears:
    def __init__(
        self,
        settings: Settings,
        models: WakeModels,
        completion: CompletionModel,
        in_background: InBackground,
        emit: Emit,
    ) -> None:
        self.level = self.score = 0.0
        """Of the last frame, for a meter."""
        self._completion, self._health = completion, MicrophoneHealth(emit)
        self._noise, self._canceller, self._onset = NoiseFloor(), EchoCanceller(), Onset()
        self._notch, self._hum, self._delay = BeepNotch(), AboveHum(), Delay()
        self._background, self._doze = Background(in_background), Doze()
        self._in_background, self._emit = in_background, emit
        self._speech: SpeechDetector | None = None
        self._index = -1
        self.configure(settings, models)

    def configure(self, settings: Settings, models: WakeModels) -> None:
        """What has been learnt of the room stays."""
        barge_in = settings.barge_in
        words, is_duplex = Words(settings, models, self._in_background), barge_in.mode != "off"
        may_filter = is_duplex or speex.is_installed()  # only a mode insists on it
        self._canceller.set_filtering(barge_in.cancel_echo and may_filter)
        self._words, self._is_duplex = words, is_duplex
        self._settings, self._models = settings, models
        self._gain = 10 ** (settings.audio.gain_db / 20)
        if settings.wake.trigger != "word":
            models.speech.load()  # nothing will give notice that it is needed

    def hear(self, frame: Frame, tape: Tape, want: Want) -> Heard:
        self.level = rms(frame.samples)
        self._health.check(frame.samples, self.level)
        if frame.index != self._index + 1:  # frames were lost or muted
            self._words.forget()
            self._background.forget()
            self._onset.reset()
            self._doze.rouse()
        self._index = frame.index
        if want is not Want.CUE or frame.time < tape.ends_at:
            self._doze.rouse()
        elif self._doze.skips(frame):
            return Heard(frame, frame.samples, self.level, self.level, frozenset(), False)
        for earlier in self._doze.lead_in():
            self._attend(earlier, tape, want)
        return self._attend(frame, tape, want)

    def _attend(self, frame: Frame, tape: Tape, want: Want) -> Heard:
        heard, played = self._apart_from_own_sound(frame, tape, want)
        if want is Want.CUE:
            self._background.add(heard)
        heard = self._words.hear(heard, played, want)
        self.score = self._words.score
        speech, utterance = self._speech_in(heard, want)
        if utterance is not None:
            heard = replace(heard, cue=Cue("speech", utterance))
        return replace(heard, speech=speech) if speech else heard

    @property
    def echo_tail(self) -> float:
        """How long after a sound's end the microphone may still hear it."""
        tail, delay = self._settings.audio.echo_tail, self._delay.most
        return tail if delay <= _QUICK else max(tail, delay + _RINGING)

    def listener(self, cue: Cue) -> Listener:
        """Finds the end of the request that `cue` begins."""
        if seconds := self._settings.listen.seconds:
            return FixedTime(cue, seconds)
        self._completion.prepare()
        models, stop_words = self._models, self._settings.barge_in.stop_words
        judge = partial(
            self._completion.judge, models.recogniser, stop_words if cue.may_be_stop else ()
        )
        gate = self._background.gate(cue, models.speech)
        return UntilFinished(cue, self._opening(cue), self._settings.listen, judge, gate)

    def sieve(self, tape: Tape) -> Sieve:
        return Sieve(
            tape, lambda audio: _as_heard(audio, self._new_detector()), self._in_background
        )

    def cut_off(self) -> None:
        """A recording has ended with the person still talking."""
        self._onset.cut_off()

    def _opening(self, cue: Cue) -> list[Heard]:
        """A new speech detector hears it, which knows nothing of a wake word before it."""
        if not len(cue.opening):
            return []
        self._speech = self._new_detector()
        return _as_heard(np.pad(cue.opening, (-len(cue.opening) % FRAME, 0), "edge"), self._speech)

    def _new_detector(self) -> SpeechDetector:
        return SpeechDetector(self._models.speech.load())

    def _apart_from_own_sound(
        self, frame: Frame, tape: Tape, want: Want
    ) -> tuple[Heard, Samples | None]:
        """Removes what it can of voiced's own sound, and judges the rest. Also gives that sound.

        Where the canceller has no opinion, all that was captured during a sound counts as its echo.
        """
        if self._delay.follow(frame, tape):
            self._emit(DelayLearnt(self._delay.seconds))
        sounding = tape.sounding(frame.time - self.echo_tail, frame.end - self._delay.least)
        if want is Want.DISMISSAL:
            sounding.discard(Lane.CUE)  # a chime says no word
        lanes = _CANCELLED[self._is_duplex, want is Want.REQUEST]
        samples, played, is_echo = self._canceller.clean(frame, tape, self._delay, lanes)
        if played is None:
            samples, is_echo = samples if self._is_duplex else frame.samples, bool(sounding)
        if self._gain != 1:
            samples = (samples * self._gain).clip(-1, 1)
        if want is Want.REQUEST:
            lasts = (self._delay.seconds or 0) + _RINGING
            beeping = Lane.CUE in tape.sounding(frame.time - max(_BEEP_ECHO, lasts))
            samples = self._notch.push(samples, beeping)
        else:
            self._notch.reset()
        frame, clear = Frame(frame.index, frame.time, samples), self._hum.push(samples)
        self._noise.add(level := rms(clear))
        return Heard(frame, clear, level, self._noise.level, sounding, is_echo), played

    def _speech_in(self, heard: Heard, want: Want) -> tuple[tuple[float, ...], Samples | None]:
        settings, is_request = self._settings, want is Want.REQUEST
        seeks_onset = settings.wake.trigger == "speech" and not (heard.is_mixed or is_request)
        may_cut_in = settings.barge_in.mode == "speech" and want is Want.CUT_IN
        speech: tuple[float, ...] = ()
        if seeks_onset or may_cut_in or is_request:
            self._speech = self._speech or self._new_detector()
            speech = tuple(self._speech.push(heard.clear))
            if heard.is_music:
                speech = (0.0,) * len(speech)
        else:
            self._speech = None
        if seeks_onset:
            return speech, self._onset.hear(heard.frame.samples, speech, want is Want.CUE)
        self._onset.reset()
        return speech, None


def _as_heard(audio: Samples, speech: SpeechDetector) -> list[Heard]:
    hum = AboveHum()
    frames = [(Frame(0, 0, raw), hum.push(raw)) for raw in audio.reshape(-1, FRAME)]
    return [
        Heard(frame, clear, rms(clear), 0, set(), False, tuple(speech.push(clear)))
        for frame, clear in frames
    ]
