"""Instructions on a Pi's instruction set, under qemu: `python -m benchmarks.aarch64`.

The times are estimates: the count, over what each Pi is assumed to run in a second.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.stage import clip, detector
from voiced.audio.frames import FRAME, RATE, silence

PIS = {"Zero 2 W": 1.0e9 * 0.6, "Pi 3": 1.4e9 * 0.6, "Pi 4": 1.8e9 * 1.0, "Pi 5": 2.4e9 * 2.0}
"""Hertz, times a guess at the instructions in a cycle."""


def workloads():
    from tests.kitchen import local_pipeline
    from voiced.hearing.completion import log_odds
    from voiced.hearing.dictation import dictate
    from voiced.hearing.reading import Reading
    from voiced.models.loaded import OnDemand, recogniser

    def over_talk(word):
        hear = detector([word]).hear
        return lambda: [*map(hear, talk)]

    talk = clip("story")[: 8 * RATE].reshape(-1, FRAME)
    word, turn_model = np.concatenate([silence(9000), clip("alexa")]), OnDemand("smart_turn").load()
    pipeline = local_pipeline()
    expected = pipeline._skills._language.phrases([], but={"Detail"})
    voice = pipeline._synthesizer._voice
    return {
        "A stock word, for a second of talk": (over_talk("alexa"), 8),
        "The second look": (lambda: Reading(recogniser(), word).find(["alexa"], 3), 1),
        "A typed word, for a second of talk": (over_talk("hey kitchen"), 8),
        "The turn model": (lambda: log_odds(turn_model, clip("question")), 1),
        "Local speech-to-text of a request": (
            lambda: dictate(recogniser(), clip("timer"), expected),
            1,
        ),
        "Local text-to-speech of its answer": (
            lambda: [*voice.speak("Timer set for 3 seconds.")],
            1,
        ),
    }


def under_qemu():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # idle threads would spin
    for name, (work, seconds) in workloads().items():
        if seconds == 1:
            work()  # to warm it
        os.getsid(0)
        work()
        os.getsid(0)
        print(f"{name}|{seconds}", flush=True)


def main():
    from tests.system import arm

    with tempfile.TemporaryDirectory() as folder:
        major = re.search(r"\d+\.", subprocess.getoutput("qemu-aarch64 --version").split()[2])[0]
        plugin, source = f"{folder}/count.so", Path(__file__).with_name("count_instructions.c")
        version = f"-DVERSION={1 if float(major) < 9 else 2}"
        subprocess.run(
            ["gcc", "-O2", "-shared", "-fPIC", version, "-o", plugin, source], check=True
        )
        python, env = arm.prepare(Path(folder))
        command = ["qemu-aarch64", "-plugin", plugin, *python, "-m", "benchmarks.aarch64", "inside"]
        lines = subprocess.check_output(command, env=env, text=True).splitlines()
    print(f"| Work | Million instructions | {' | '.join(PIS)} |\n" + "|---" * 6 + "|")
    for count, label in zip(lines[1::3], lines[2::3], strict=True):
        name, seconds = label.split("|")
        each = int(count) / int(seconds)
        print(f"| {name} | {each / 1e6:.0f} |", *(f"{each / s:.2f} s |" for s in PIS.values()))


if __name__ == "__main__":
    under_qemu() if "inside" in sys.argv else main()
