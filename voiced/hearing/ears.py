"""Everything that the state machine asks about sound, assembled from the settings."""

from voiced.audio.frames import Frame, rms
from voiced.audio.health import MicrophoneHealth
from voiced.config import Settings
from voiced.hearing.cue import Cue, Trigger
from voiced.hearing.listening import FixedTime, Listener, UntilSilence
from voiced.hearing.speech import SpeechDetector, load_model
from voiced.hearing.wake import WakeDetector


class Ears:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        load_model()  # now, because loading it later would hold up a beep
        self.trigger: Trigger = WakeDetector(settings.wake.words)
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
        return UntilSilence(SpeechDetector())
