"""Measures a room with the person's help, in about half a minute."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from voiced.audio.capture import Microphone
from voiced.audio.frames import FRAME_SECONDS, RATE, Frame, Samples, Sound, rms
from voiced.audio.mixer import Mixer
from voiced.audio.tape import Lane
from voiced.errors import VoicedError
from voiced.hearing.echo import EchoCanceller
from voiced.hearing.echo.delay import Delay
from voiced.hearing.heard import Heard
from voiced.hearing.hum import AboveHum
from voiced.hearing.interruption import CutIn, Interruption
from voiced.hearing.levels import SustainedLevel
from voiced.hearing.speech import CHUNK, SpeechDetector
from voiced.models.loaded import speech_model
from voiced.settings.schema import BargeIn
from voiced.tasks import running

_REPLY_LEVEL = 0.1  # RMS, about that of a synthesized voice
_HISS_SECONDS = 3.0
_SPEAKING_SECONDS = 6.0
_SHORTEST_SAMPLE = 1.0
_AFTERMATH = 1.5
_TAIL_DROP = 10 ** (-40 / 20)
_STEP = SustainedLevel.STEP


@dataclass(frozen=True)
class Room:
    """Levels are RMS, where full scale is 1."""

    noise: float
    speech: float | None  # the person's sustained level; None if nobody spoke
    leak: float  # the gain from speaker to microphone
    delay: float | None  # None if the speaker was not heard
    tail: float  # how long the microphone hears a sound after it has ended
    echo: float  # the sustained level of a reply's echo
    residue: float  # the same, after cancellation
    fooled: bool  # whether `speech` mode took that echo for a voice


class Survey:
    def __init__(self, microphone: Microphone, mixer: Mixer, tell: Callable[[str], None]) -> None:
        self._microphone, self._mixer, self._tell = microphone, mixer, tell
        self._canceller, self._hum = EchoCanceller(), AboveHum()
        self._canceller.set_filtering(True)

    async def run(self) -> Room:
        speech_model().load()
        self._tell("1/4  Keep quiet for a moment.")
        noise = float(np.median([rms(frame.samples) for frame in (await self._listen(3.5))[6:]]))

        self._tell(
            f"2/4  From where you usually stand, talk normally for {_SPEAKING_SECONDS:.0f} s."
        )
        voice = _speech_in(_joined(await self._listen(_SPEAKING_SECONDS + 1)))

        self._tell("3/4  Thank you. Keep quiet from now on: you will hear a hiss.")
        await self._listen(2)
        hiss = _hiss(_HISS_SECONDS)
        frames, began = await self._play(hiss)
        heard = _joined(frames)[round((began - frames[0].time) * RATE) :]
        leak, delay, tail = _analyse_path(hiss, heard, noise)

        # Only real speech shows what the canceller leaves and what passes for a voice.
        self._tell(f"4/4  Now you will hear {'the hiss' if voice is None else 'yourself'} again.")
        reply = hiss if voice is None else voice * (_REPLY_LEVEL / rms(voice))
        cleaned, verdicts = [], []
        speech, interruption = (
            SpeechDetector(speech_model().load()),
            Interruption(BargeIn("speech")),
        )

        def clean(frame: Frame) -> None:
            tape = self._mixer.tape
            samples, _, is_echo = self._canceller.clean(frame, tape, Delay(), {Lane.VOICE})
            cleaned.append(frame := replace(frame, samples=samples))
            spoken = tuple(speech.push(samples))
            heard = Heard(frame, samples, rms(samples), noise, {Lane.VOICE}, is_echo, spoken)
            verdicts.append(interruption.step(heard, replying=True))

        raw, _ = await self._play(np.resize(reply.clip(-1, 1), 12 * RATE), clean)
        converged = len(cleaned) // 2
        return Room(
            noise=noise,
            speech=None if voice is None else _sustained(voice),
            leak=leak,
            delay=delay,
            tail=tail,
            echo=_sustained(_joined(raw[converged:])),
            residue=_sustained(_joined(cleaned[converged:])),
            fooled=any(isinstance(verdict, CutIn) for verdict in verdicts),
        )

    async def _listen(self, seconds: float) -> list[Frame]:
        return [await self._frame() for _ in range(round(seconds / FRAME_SECONDS))]

    async def _play(
        self, samples: Samples, each: Callable[[Frame], None] = lambda frame: None
    ) -> tuple[list[Frame], float]:
        """The frames from just before `samples` until their echo has died, and when they began."""
        frames = await self._listen(0.3)
        playback = self._mixer.prepare(Sound(samples, RATE), Lane.VOICE)
        async with running(self._mixer.play(playback, lambda: _AFTERMATH)) as done:
            while not done.is_set():
                frames.append(await self._frame())
                each(frames[-1])
        if playback.failure:
            raise VoicedError(f"the speaker failed: {playback.failure}")
        if frames[-1].index - frames[0].index >= len(frames):
            raise VoicedError("audio was lost while measuring: stop other programs and try again")
        return frames, playback.began_at

    async def _frame(self) -> Frame:
        try:
            async with asyncio.timeout(2):
                frame = await self._microphone.queue.get()
        except TimeoutError:
            raise VoicedError("the microphone has stopped sending audio") from None
        assert frame
        self._mixer.check()
        return replace(frame, samples=self._hum.push(frame.samples))


def _joined(frames: Sequence[Frame]) -> Samples:
    return np.concatenate([frame.samples for frame in frames])


def _sustained(samples: Samples) -> float:
    return SustainedLevel().push(samples[: len(samples) // _STEP * _STEP])


def _speech_in(audio: Samples) -> Samples | None:
    spoken = np.flatnonzero(np.array(SpeechDetector(speech_model().load()).push(audio)) > 0.5)
    if len(spoken) * CHUNK < _SHORTEST_SAMPLE * RATE:
        return None
    return audio[max(0, spoken[0] - 2) * CHUNK : (spoken[-1] + 4) * CHUNK]


def _hiss(seconds: float) -> Samples:
    """Noise in the band of speech, which every speakerphone passes."""
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=round(seconds * RATE)))
    hertz = np.arange(len(spectrum)) / seconds
    noise = np.fft.irfft(spectrum * ((hertz > 200) & (hertz < 4000))).astype(np.float32)
    return noise * (_REPLY_LEVEL / 2 / rms(noise))


def _analyse_path(
    played: Samples, heard: Samples, noise: float
) -> tuple[float, float | None, float]:
    """The leak, the delay and the tail. `heard` starts when `played` began to sound."""
    steady = heard[RATE : len(played)]
    level = max(0.0, rms(steady) ** 2 - noise**2) ** 0.5
    early, size = RATE // 10, 1 << 17  # the card's timestamps may be late
    match = np.fft.irfft(np.fft.rfft(heard, size) * np.fft.rfft(played, size).conj())
    match = np.abs(np.roll(match, early)[: early + RATE])
    found = match.max() > 12 * np.median(match)
    delay = max(0.0, float(np.argmax(match) - early) / RATE) if found else None

    after = heard[len(played) :]
    levels = np.sqrt(
        np.square(after[: len(after) // _STEP * _STEP].reshape(-1, _STEP)).mean(axis=1)
    )
    faded = levels <= max(2 * noise, _TAIL_DROP * level)
    tail = float(np.argmax([*faded, True])) * _STEP / RATE
    return level / rms(played), delay, tail
