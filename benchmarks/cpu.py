"""CPU per frame on unbroken speech, beside openwakeword: `python -m benchmarks.cpu CORPUS`."""

import sys
import time
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.corpus import clips, trimmed
from voiced.audio.frames import FRAME, FRAME_SECONDS

ENGINES = {
    "openwakeword 0.6.0": peers.openwakeword_scores,
    "voiced, openWakeWord stage": peers.voiced_scores,
}
WARM_UP = 130  # openwakeword's cost rises until its ten-second buffer is full


def milliseconds_per_frame(engines, frames, stretch, pause):
    """The engines take turns, so that a machine whose speed varies treats them alike."""
    spent = dict.fromkeys(engines, 0.0)
    for start in range(0, len(frames), stretch):
        for name, engine in engines.items():
            for frame in frames[start : start + stretch]:
                time.sleep(pause) if pause else None
                before = time.thread_time()
                engine(frame)
                spent[name] += time.thread_time() - before
    return {name: 1000 * seconds / len(frames) for name, seconds in spent.items()}


def main(corpus):
    speech = np.concatenate([trimmed(clip) for clip in clips(corpus / "commands")[:90]])
    frames = (speech[: len(speech) // FRAME * FRAME] * 32767).astype(np.int16).reshape(-1, FRAME)
    engines = {name: make() for name, make in ENGINES.items()}
    milliseconds_per_frame(engines, frames[:WARM_UP], WARM_UP, 0)
    back_to_back = milliseconds_per_frame(engines, frames, 250, 0)
    paced = milliseconds_per_frame(engines, frames[:150], 50, FRAME_SECONDS)
    print("| Engine | Back to back | Ratio | Real-time pace | Ratio |\n|---|---|---|---|---|")
    for name in engines:
        cells = (
            f"{t[name]:.2f} ms | {t[name] / next(iter(t.values())):.3f}"
            for t in (back_to_back, paced)
        )
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
