"""Accuracy at each sensitivity: `python -m benchmarks.sensitivity CORPUS`."""

import sys
from pathlib import Path

import numpy as np

from benchmarks import scenes
from benchmarks.accuracy import FOLDER, NEGATIVES, prepare
from voiced.audio.files import AudioFile
from voiced.tools.evaluation import SENSITIVITIES, Evaluation
from voiced.tools.pieces import on_all_cores, pieces_of


def main(corpus):
    prepare(corpus)
    evaluation = Evaluation("alexa")

    def wakes(name):
        def in_piece(piece):
            return [(t, s) for t, woken in piece.judged(evaluation.wakes) for s in woken]

        pieces = pieces_of(AudioFile(FOLDER / f"{name}.wav"))
        return [wake for found in on_all_cores(in_piece, pieces) for wake in found]

    missed = []
    for name in scenes.CONDITIONS:
        found = wakes(name)
        for start, end in np.loadtxt(FOLDER / f"{name}.txt", usecols=(0, 1)):
            heard = {s for t, s in found if start <= t < end}
            missed.append([s not in heard for s in SENSITIVITIES])
    false = [s for name in NEGATIVES for _, s in wakes(name)]
    print("| Sensitivity |", *(f"{s} |" for s in SENSITIVITIES), "\n" + "|---" * 10 + "|")
    print("| Missed |", *(f"{share:.1%} |" for share in np.mean(missed, axis=0)))
    print("| False wakes |", *(f"{false.count(s)} |" for s in SENSITIVITIES))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
