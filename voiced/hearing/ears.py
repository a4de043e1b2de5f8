"""Everything that the state machine asks about sound, assembled from the settings."""

from collections.abc import Callable
from functools import partial

from voiced.audio.frames import Frame, rms
from voiced.audio.health import MicrophoneHealth
from voiced.config import Settings
from voiced.hearing.any_speech import AnySpeech
from voiced.hearing.completion import CompletionModel
from voiced.hearing.cue import Cue, Trigger
from voiced.hearing.listening import FixedTime, Listener, UntilFinished, Verdict
from voiced.hearing.speech import load_model
from voiced.hearing.wake import WakeDetector


class Ears:
    def __init__(self, settings: Settings, in_background: Callable[..., Verdict]) -> None:
        """`in_background` calls a function, with its arguments, on another thread."""
        self._settings, self._in_background = settings, in_background
        load_model()  # now, because loading it later would hold up a beep
        self._completion = CompletionModel()
        self.trigger = _make_trigger(settings)
        self.level = 0.0
        self._health = MicrophoneHealth()

    def prepare(self, frame: Frame) -> Frame:
        """Every frame passes through here, in order, before anything else hears it."""
        self.level = rms(frame.samples)
        self._health.check(frame.samples, self.level)
        self.trigger.score = 0.0  # unless the frame goes on to be scored
        return frame

    def listener(self, cue: Cue) -> Listener:
        if seconds := self._settings.listen.seconds:
            return FixedTime(seconds)
        self._in_background(self._completion.load)
        return UntilFinished(cue, partial(self._in_background, self._completion.is_finished))


def _make_trigger(settings: Settings) -> Trigger:
    match settings.wake.trigger:
        case "word":
            return WakeDetector(settings.wake.words)
        case "speech":
            return AnySpeech()
        case "manual":
            return Trigger()
