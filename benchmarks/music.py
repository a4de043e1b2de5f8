"""Hearing over music and talk radio: `python -m benchmarks.music CORPUS [tuning]`.

The daemon plays through ffmpeg in simulated rooms with drift and distortion. The music is that of
Debian's frozen-bubble-data and asterisk-moh-opsound-wav. These are the odd tracks and recordings.
"""

import asyncio
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.corpus import clips, trimmed
from benchmarks.lived_in import share
from tests.stage import Scripted, perform, scene, sine
from voiced.audio.ffmpeg import Track
from voiced.audio.files import AudioFile
from voiced.audio.frames import RATE, rms
from voiced.events import Hushed, StateChanged

PART = slice(0 if "tuning" in sys.argv else 1, None, 2)
TRACKS = [
    *sorted(Path("/usr/share/games/frozen-bubble/snd").glob("*zik*.ogg")),
    *sorted(Path("/usr/share/asterisk/moh").glob("*.wav")),
]
LEVEL = 0.03  # RMS, of the music and of each word
FIRST, EVERY, WORDS = 5, 4, 19  # seconds, seconds, and words to a room
ROOMS = 4


def levelled(audio):
    return (audio * (LEVEL / rms(audio))).astype(np.float32)


@cache
def recordings(corpus, folder):
    return [levelled(trimmed(clip)) for clip in clips(corpus / folder)[PART][: ROOMS * WORDS]]


@cache
def short_words(corpus, name):
    (clip,) = clips(corpus / "short-words", f"{name}.*")
    takes = clip[: len(clip) // RATE * RATE].reshape(-1, RATE)[PART]
    return [take * np.float32(LEVEL / rms(trimmed(take))) for take in takes]


def music(corpus, n, seconds):
    path = TRACKS[PART][n % len(TRACKS[PART])]
    audio = np.concatenate(list(AudioFile(path, mix=True).blocks(RATE)))
    return levelled(np.resize(np.roll(audio, -20 * RATE * (1 + n // ROOMS)), seconds * RATE))


def talk(corpus, n, seconds):
    path = sorted((corpus / "talk").glob("reader-*"))[PART][n % 7]
    return levelled(np.resize(soundfile.read(path, seconds * RATE, dtype="f")[0], seconds * RATE))


def talk_with_the_words(corpus, n, seconds):
    """It says "alexa" or "stop" every five seconds, between pauses."""
    audio, words = talk(corpus, n, seconds), recordings(corpus, "wake/alexa")
    for k in range(1, seconds // 5):
        said = (short_words(corpus, "stop") if k % 4 == 0 else words)[(n * 31 + k) % len(words)]
        said = np.pad(said, k % 3 * 4000)[: 4 * RATE]
        audio[5 * k * RATE :][: len(said)] = said
    return audio


def listen(played, audio, n, echo_db, backend=None):
    """Without a back end, turns are cut short. A stop word is noted and not obeyed."""

    async def beside(daemon):
        def on_event(event):
            if isinstance(event, Hushed):
                stops.append(daemon.hub.status.elapsed)
            elif event == StateChanged("RECORDING") and not backend:
                daemon.stop()

        daemon.music.stop = lambda: None
        await daemon.hub.until(lambda status: status.capturing)
        await daemon.music.play(Track.of(Path(file.name)))
        with daemon.hub.subscribe(on_event):
            await asyncio.Event().wait()

    stops = []
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        soundfile.write(file, played, RATE)
        run = perform(
            audio, beside=beside, backend=backend, echo_db=echo_db, distortion=0.3, seed=n,
            echo_delay=0.04 + 0.26 * (n * 0.618 % 1), drift_ppm=100 * (-1) ** n,
        )  # fmt: skip
    return run, stops


def words_heard(corpus, word, programme, echo_db, n):
    words = recordings(corpus, "wake/alexa") if word == "alexa" else short_words(corpus, word)
    times, seconds = FIRST + EVERY * np.arange(WORDS), FIRST + EVERY * WORDS
    audio = scene(seconds, *zip(times, words[n * WORDS :], strict=False), level=3e-4)
    run, stops = listen(programme(corpus, n, seconds), audio, n, echo_db)
    heard = run.values("wake", "t") if word == "alexa" else stops
    return [any(at < t < at + EVERY for t in heard) for at in times]


def by_itself(corpus, programme, in_the_room, n):
    """Wakes and stops in ten minutes."""
    audio = scene(600, *([(0, in_the_room(corpus, n + 3, 600))] if in_the_room else []), level=3e-4)
    run, stops = listen(programme(corpus, n, 600), audio, n, n % 2 * 10)
    return len(run.named("wake")), len(stops)


def waits(corpus, programme, echo_db, n):
    """From each request's last word to the end of its recording, or None if it was not heard."""
    words, commands = (recordings(corpus, f)[n * 8 :][:8] for f in ("wake/alexa", "commands"))
    said = [np.concatenate([w, np.zeros(8000), c]) for w, c in zip(words, commands, strict=True)]
    times = FIRST + 15 * np.arange(len(said))
    audio = scene(times[-1] + 15, *zip(times, said, strict=True), level=3e-4)
    played = programme(corpus, n, int(times[-1]) + 15)
    run, _ = listen(played, audio, n, echo_db, Scripted(sine(300, 0.1)))
    ends = run.values("utterance", "end")
    return [
        next((end - at - len(each) / RATE for end in ends if at < end < at + 18), None)
        for at, each in zip(times, said, strict=True)
    ]


def main(corpus):
    programmes = {"Music": music, "Talk radio": talk}
    with ProcessPoolExecutor() as pool:

        def in_rooms(trial, *given, rooms=ROOMS):
            return list(pool.map(partial(trial, corpus, *given), range(rooms)))

        print('| Playing | Against the voice | "alexa" | "stop" | Wait | Longest | Cut short |')
        print("|---" * 7 + "|")
        for name, programme in programmes.items():
            for db in (0, 10):
                heard = (
                    np.ravel(in_rooms(words_heard, w, programme, db)) for w in ("alexa", "stop")
                )
                ends = np.array([w for ws in in_rooms(waits, programme, db) for w in ws if w])
                cells = *map(share, heard), f"{np.median(ends):.2f} s", f"{ends.max():.2f} s"
                print(f"| {name} | {db:+} dB |", *(f"{c} |" for c in cells), share(ends < 0), "|")
        print("\n| An hour of | Wakes | Stops |\n" + "|---" * 3 + "|", flush=True)
        for name, given in {
            "Music": (music, None),
            "Talk radio that says both words": (talk_with_the_words, None),
            "Music, with somebody talking in the room": (music, talk),
        }.items():
            wakes, stops = np.sum(in_rooms(by_itself, *given, rooms=6), axis=0)
            print(f"| {name} | {wakes} | {stops} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
