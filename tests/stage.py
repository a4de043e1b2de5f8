"""Runs the real daemon on a simulated card, in virtual time, and keeps all that happened."""

import asyncio
import inspect
import io
from dataclasses import dataclass, field
from functools import cache, wraps
from pathlib import Path

import numpy as np
import soundfile

from voiced.audio.frames import RATE, Sound
from voiced.backends.protocol import Backend
from voiced.hearing.wake import WakeDetector
from voiced.hub import Hub
from voiced.models.loaded import wake_models
from voiced.service.entries import entry_for
from voiced.settings import loading
from voiced.sim.acoustics import Acoustics
from voiced.sim.card import SimulatedCard
from voiced.sim.replay import replay
from voiced.sim.virtual_time import VirtualTimeLoop

SPEECH = Path(__file__).parent / "speech"


@cache
def clip(name):
    return soundfile.read(SPEECH / f"{name}.flac", dtype="float32")[0]


def length(name):
    return len(clip(name)) / RATE


def noise(seconds, level=1e-4, seed=0):
    return np.random.default_rng(seed).normal(0, level, round(seconds * RATE)).astype(np.float32)


def sine(hertz, seconds, level=0.2, rate=RATE):
    t = np.arange(round(seconds * rate)) / rate
    return (level * np.sin(2 * np.pi * hertz * t)).astype(np.float32)


def scene(seconds, *sounds, level=1e-4):
    """A quiet room, with each (time, clip name or samples) of `sounds` added."""
    audio = noise(seconds, level)
    for at, sound in sounds:
        samples = clip(sound) if isinstance(sound, str) else sound
        part = audio[round(at * RATE) :][: len(samples)]
        part += samples[: len(part)]
    return audio


def ask(at=1.0):
    """A wake word and a request in one breath. With `at` 1, the reply begins before 3.5 s."""
    return (at, "alexa"), (at + 0.8, "lamp")


def find(needle, haystack):
    """Where `needle` best matches in `haystack`, and how alike they are there, from 0 to 1."""
    size = 1 << (len(needle) + len(haystack)).bit_length()
    match = np.fft.irfft(np.fft.rfft(haystack, size) * np.fft.rfft(needle, size).conj())
    at = int(np.argmax(match[: len(haystack)]))
    found = haystack[at : at + len(needle)]
    return at, match[at] / (np.linalg.norm(needle) * np.linalg.norm(found) + 1e-12)


def pitch(samples, rate=RATE):
    return np.argmax(abs(np.fft.rfft(samples))) * rate / len(samples)


class Scripted(Backend):
    """A back end that keeps each request, then gives `steps`: events, waits in seconds, errors."""

    def __init__(self, *steps):
        self.steps = steps
        self.requests = []
        self.closed = 0

    async def converse(self, request):
        try:
            self.requests.append(await request.whole())
            for step in self.steps:
                if isinstance(step, Exception):
                    raise step
                if isinstance(step, int | float):
                    await asyncio.sleep(step)
                elif isinstance(step, np.ndarray):
                    yield Sound(step, RATE)
                else:
                    yield step
        finally:
            self.closed += 1


class LoggedHub(Hub):
    """Gives each event to `keep`, as the log would have it."""

    def __init__(self, keep):
        super().__init__()
        self._listeners.append(lambda event: (e := entry_for(event, self.status)) and keep(e))


class Log:
    events: list

    def named(self, name):
        return [entry for entry in self.events if entry["event"] == name]

    def values(self, name, key):
        return [entry[key] for entry in self.named(name)]

    @property
    def states(self):
        return self.values("state", "state")

    @property
    def outcomes(self):
        return self.values("turn", "outcome")

    def entered(self, state):
        return [entry["t"] for entry in self.named("state") if entry["state"] == state]


@dataclass
class Performance(Log):
    rate: int
    events: list = field(default_factory=list)
    heard: np.ndarray = None
    played: np.ndarray = None

    def sounding(self, since=0.0, until=None):
        """The times of the speaker's first and last sound in that span."""
        start = round(since * self.rate)
        span = self.played[start : until and round(until * self.rate)]
        loud = np.flatnonzero(abs(span) > 1e-3) + start
        return (loud[0] / self.rate, loud[-1] / self.rate) if len(loud) else None


def timed(*actions):
    """For `beside`: at each (time, action), call the action with the daemon."""

    async def act(daemon, at, action):
        await asyncio.sleep(at)
        if inspect.isawaitable(result := action(daemon)):
            await result

    return lambda daemon: asyncio.gather(*(act(daemon, *action) for action in actions))


async def sounds(*parts):
    for samples in parts:
        yield Sound(samples, RATE)


def settings(*assignments):
    return loading.load(None, assignments)


def perform(
    audio, *assignments, backend=None, beside=None, faults=(), rate=RATE, block=None, **room
):
    result, tape = Performance(rate), []
    card = SimulatedCard([audio], rate, Acoustics(**room), faults, block, lambda *a: tape.append(a))
    replay(settings(*assignments), card, LoggedHub(result.events.append), backend, beside)
    result.heard, result.played = (np.concatenate(track) for track in zip(*tape, strict=True))
    return result


def in_virtual_time(coroutine):
    with asyncio.Runner(loop_factory=VirtualTimeLoop) as runner:
        return runner.run(coroutine)


def wav(samples, rate=RATE, subtype="PCM_16", kind="WAV"):
    soundfile.write(file := io.BytesIO(), samples, rate, subtype, format=kind)
    return file.getvalue()


def virtually(test):
    """Runs an async test in virtual time."""
    return wraps(test)(lambda *args, **named: in_virtual_time(test(*args, **named)))


def detector(words, sensitivity=None):
    return WakeDetector.of(wake_models(words), sensitivity or {})


def overhear(daemon, keep):
    """Give `keep` all that the daemon's ears make of each frame."""
    hear = daemon.ears.hear
    daemon.ears.hear = lambda *given: (keep(heard := hear(*given)), heard)[1]
