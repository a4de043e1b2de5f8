"""Interrupting a reply, by echo level: `python -m benchmarks.barge_in CORPUS`.

Each trial is a fresh daemon in a simulated room of its own, with 0.35 s of reverberation, a delay
between 40 and 400 ms and a speaker that distorts slightly. Replies are the corpus's commands.
"""

import asyncio
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.corpus import at_level, clips, trimmed
from tests.stage import Scripted, perform, scene, sounds, timed
from voiced.audio.frames import RATE

LEVEL = 0.06  # of talker and reply alike, so that an echo at +10 dB does not clip
ROOMS = {
    "-10 dB": {"echo_db": -10},
    "0 dB": {"echo_db": 0},
    "+10 dB": {"echo_db": 10},
    "0 dB, 100 ppm of drift": {"echo_db": 0, "drift_ppm": 100},
    "0 dB, drift, first reply": {"echo_db": 0, "drift_ppm": -100, "cold": True},
    "0 dB, no cancellation": {"echo_db": 0, "cancel": False},
}


@cache
def recordings(corpus, folder):
    return [at_level(trimmed(clip), LEVEL) for clip in clips(corpus / folder)[:120]]


def talk(corpus, seed, seconds):
    commands, rng = recordings(corpus, "commands"), np.random.default_rng(seed)
    chosen = rng.integers(len(commands), size=round(seconds))
    return np.concatenate([np.pad(commands[n], (0, 3000)) for n in chosen])[: seconds * RATE]


def is_interrupted(corpus, mode, seed, reply, talker=None, cold=False, cancel=True, **room):
    """The talker, if any, speaks 2 s into `reply`. Unless `cold`, 8 s of reply came before."""
    start = 0.3 if cold else 11
    replies = [(0.3, talk(corpus, seed + 999, 8))] * (not cold) + [(start, reply)]
    beside = timed(*((at, lambda d, r=r: d.announce(sounds(r))) for at, r in replies))
    audio = scene(start + 6, *([] if talker is None else [(start + 2, talker)]))
    run = perform(
        audio, f"barge_in.mode={mode}", f"barge_in.cancel_echo={str(cancel).lower()}",
        "listen.seconds=0.5", backend=Scripted(), beside=beside,
        echo_delay=0.04 + 0.36 * (seed * 0.618 % 1), distortion=0.3, seed=seed, **room,
    )  # fmt: skip
    if talker is None:  # a wake just after the reply would be as bad
        return set(run.values("turn", "trigger")) != {"announcement"}
    return any(t > start + 2 for t in run.values("barge_in", "t"))


def wake_word_heard(corpus, room, n):
    word = recordings(corpus, "wake/alexa")[n]
    return is_interrupted(corpus, "wake", n, talk(corpus, n, 5), word, **room)


def speech_heard(corpus, room, n):
    command = recordings(corpus, "commands")[-n]
    return is_interrupted(corpus, "speech", n, talk(corpus, n, 6), command, **room)


def interrupts_itself(mode, corpus, room, n):
    word = np.pad(recordings(corpus, "wake/alexa")[n], 3000)
    reply = np.insert(talk(corpus, n, 3), round(n % 5 / 2 * RATE), word)
    return is_interrupted(corpus, mode, n, reply, **room)


def sound_interrupts(corpus, sound):
    return is_interrupted(corpus, "speech", 1, talk(corpus, 1, 7), sound, echo_db=0)


def interruptions_in_ten_minutes(corpus):
    async def replies(daemon):
        await asyncio.sleep(0.3)
        for seed in range(20):
            await daemon.announce(sounds(talk(corpus, seed, 30)))

    room = {"echo_db": 0, "drift_ppm": 100, "distortion": 0.3}
    run = perform(scene(610), "barge_in.mode=speech", backend=Scripted(), beside=replies, **room)
    return len(run.named("barge_in"))


def main(corpus):
    print("| Echo against talker | `wake`: heard | by itself | `speech`: heard | by itself |")
    print("|---" * 5 + "|")
    trials = {
        wake_word_heard: 60,
        partial(interrupts_itself, "wake"): 100,
        speech_heard: 40,
        partial(interrupts_itself, "speech"): 100,
    }
    with ProcessPoolExecutor() as pool:
        for name, room in ROOMS.items():
            cells = [
                f"{sum(pool.map(partial(test, corpus, room), range(count)))} of {count}"
                for test, count in trials.items()
            ]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
        noises = np.concatenate(clips(corpus / "sounds"))
        pieces = np.split(noises, range(0, len(noises), 5 * RATE))[1:-1:4]
        pieces = [at_level(piece, LEVEL) for piece in pieces if piece.any()]
        count = sum(pool.map(partial(sound_interrupts, corpus), pieces))
        print(f"\nOther sounds interrupt `speech`: {count} of {len(pieces)}.")
    print(f"In ten minutes of replies it interrupts itself: {interruptions_in_ten_minutes(corpus)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
