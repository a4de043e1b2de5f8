"""How soon a request is answered, and how often it is cut short.

`python -m benchmarks.endings CORPUS` runs the whole daemon, in virtual time, on each command.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.corpus import at_level, clips, trimmed
from tests.stage import Scripted, perform, scene, sine, timed
from voiced.audio.frames import RATE

START = 0.6


def with_pause(command, rng):
    """0.9 s of silence between two words: at the quietest 30 ms near a point in the middle."""
    near = round(len(command) * rng.uniform(0.3, 0.7)) - 2400
    power = np.convolve(command[near : near + 4800] ** 2, np.ones(480), "valid")
    return np.insert(command, near + 240 + np.argmin(power), np.zeros(round(0.9 * RATE)))


def mix(command, kitchen, rng):
    audio = scene(START + len(command) / RATE + 1.6, (START, command))
    if kitchen is not None:
        at = rng.integers(len(kitchen) - len(audio))
        audio += at_level(kitchen[at : at + len(audio)], 0.18 / 10**0.5)
    return audio


def conditions(corpus):
    commands = [at_level(trimmed(clip)) for clip in clips(corpus / "commands")]
    for room, kitchen in (("quiet", None), ("kitchen at 10 dB", clips(corpus / "noise")[0])):
        for manner, edit in (("fluent", lambda c, rng: c), ("0.9 s pause", with_pause)):
            rng = np.random.default_rng(0)
            yield f"{manner}, {room}", [mix(edit(c, rng), kitchen, rng) for c in commands]


def delay(audio):
    """From the last word to the reply's first sound, or NaN if the request was cut short."""
    last_word = len(audio) / RATE - 1.6
    wake = timed((0.1, lambda daemon: daemon.wake()))
    run = perform(audio, "wake.trigger=manual", backend=Scripted(sine(300, 0.1)), beside=wake)
    if run.outcomes != ["ok"] or run.values("utterance", "end")[0] < last_word:
        return np.nan
    return run.sounding(since=1)[0] - last_word


def main(corpus):
    print(
        "| Speech | Cut short | Median delay | Within 0.55 s | 90th percentile |\n"
        + "|---" * 5
        + "|"
    )
    with ProcessPoolExecutor() as pool:
        for name, scenes in conditions(corpus):
            delays = np.array(list(pool.map(delay, scenes)))
            median, slow = np.nanpercentile(delays, [50, 90])
            cut, quick = np.isnan(delays).mean(), (delays <= 0.55).mean()
            print(
                f"| {name} | {cut:.1%} | {median:.2f} s | {quick:.0%} | {slow:.2f} s |", flush=True
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
