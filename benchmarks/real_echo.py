"""Interrupting over real devices' echo: `python -m benchmarks.real_echo CORPUS`.

A fresh daemon plays what a real device played, and hears what its microphone heard, with a real
word laid on. Somebody talks in those recordings, so the word goes where they are least to be heard.
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.corpus import clips, trimmed
from benchmarks.lived_in import share, short_words
from tests.stage import Scripted, perform, scene, sounds, timed
from voiced.audio.ffmpeg import Track
from voiced.audio.frames import FRAME, RATE, rms
from voiced.hearing.echo.speex import Speex

START, SPAN, PLACES = 0.3, 10, 4  # seconds, frames, and words to a recording


@cache
def devices(corpus):
    return [pair[: len(pair) // FRAME * FRAME].T.copy() for pair in clips(corpus / "echo")]


@cache
def places(corpus, device):
    """Where a filter that has learnt the whole recording removes the most."""
    heard, played = devices(corpus)[device]
    size = 2 * len(heard)
    cross = np.fft.rfft(heard, size) * np.fft.rfft(played, size).conj()
    lag = np.abs(np.fft.irfft(cross / (np.abs(cross) + 1e-9))[:RATE]).argmax()
    speex, played = Speex(), np.roll(played, max(0, lag - 160))
    left = [speex.cancel(heard, played) for _ in range(2)][-1]
    before, after = (
        np.convolve(np.square(a).reshape(-1, FRAME).mean(axis=1), np.ones(SPAN), "valid")
        for a in (heard, left)
    )
    removed, found = before / (after + before.max() / 1000), []
    removed[:SPAN] = removed[-SPAN // 2 :] = 0
    for _ in range(PLACES):
        found.append(best := int(removed.argmax()))
        removed[max(0, best - SPAN // 2) : best + SPAN // 2] = 0
    return [place * FRAME for place in found]


@cache
def wake_words(corpus):
    return [trimmed(clip) for clip in clips(corpus / "wake/alexa")]


async def as_a_reply(played, daemon):
    await daemon.announce(sounds(played))


async def as_radio(played, daemon):
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        soundfile.write(file, played, RATE)
        await daemon.music.play(Track.of(Path(file.name)))


def run(corpus, play, device, *words):
    heard, played = devices(corpus)[device]
    audio = scene(START + len(heard) / RATE + 1, (START + 0.03, heard), *words)
    beside = timed((START, partial(play, played)))
    settings = "listen.seconds=0.5", f"barge_in.mode={'wake' if play is as_a_reply else 'off'}"
    return perform(audio.clip(-1, 1), *settings, backend=Scripted(), beside=beside)


def with_word(corpus, play, echo_db, n, word):
    device, place = divmod(n, PLACES)
    at = places(corpus, device)[place]
    echo = rms(devices(corpus)[device][0][at : at + len(word)])
    word = word * np.float32(echo / rms(trimmed(word)) / 10 ** (echo_db / 20))
    return run(corpus, play, device, (START + 0.03 + at / RATE, word))


def wakes(corpus, play, echo_db, n):
    return bool(with_word(corpus, play, echo_db, n, wake_words(corpus)[n]).named("wake"))


def stops(corpus, play, echo_db, n):
    word = short_words(corpus, "stop")[n]
    return with_word(corpus, play, echo_db, n, word).outcomes[0] == "stopped"


def interrupts_itself(corpus, play, device):
    return run(corpus, play, device).outcomes != (["ok"] if play is as_a_reply else [])


TRIALS = [
    *(("alexa", wakes, play, echo_db) for play in (as_a_reply, as_radio) for echo_db in (0, 5, 10)),
    ("stop", stops, as_a_reply, -10),
]


def main(corpus):
    count = len(devices(corpus))
    with ProcessPoolExecutor() as pool:
        for name, test, play, echo_db in TRIALS:
            results = pool.map(partial(test, corpus, play, echo_db), range(PLACES * count))
            print(f'"{name}", {play.__name__} at {echo_db:+} dB: {share(results)}', flush=True)
        for play in as_a_reply, as_radio:
            results = pool.map(partial(interrupts_itself, corpus, play), range(count))
            print(f"By itself, {play.__name__}: {share(results)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
