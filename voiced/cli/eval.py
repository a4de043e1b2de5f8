"""Measure a wake word's misses and false wakes on your recordings, and recommend a sensitivity."""

import argparse
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from voiced.cli.context import Context, number, progress_bar
from voiced.settings import loading

if TYPE_CHECKING:
    from voiced.tools.evaluation import Results

_MOST_NOISE_FRAMES = 7500  # ten minutes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    for flag, text in [
        ("--positive", "that say the word once each"),
        ("--negative", "that never do"),
    ]:
        add(
            flag,
            nargs="+",
            type=Path,
            required=True,
            metavar="PATH",
            help=f"files or folders {text}",
        )
    add(
        "--noise",
        nargs="+",
        type=Path,
        default=[],
        metavar="PATH",
        help="mixed into the positives",
    )
    add("--snr", type=number(-30, 60), default=10, metavar="DB", help="of that mix; 10 by default")
    add("--word", help="a word's name or a model's path; by default the first of wake.words")
    add("--plot", type=Path, metavar="FILE", help="draw misses against false wakes")


def run(context: Context) -> int:
    from itertools import chain, islice

    import numpy as np

    from voiced.audio.files import AudioFile, find_recordings
    from voiced.models.catalogue import name_of
    from voiced.tools.evaluation import Evaluation, in_noise
    from voiced.tools.pieces import PADDING, Piece, on_all_cores, pieces_of
    from voiced.tools.plots import Curve

    args = context.args
    settings, curve = context.settings, Curve(args.plot) if args.plot else None
    word = _find_word(args.word, settings.wake.words) if args.word else settings.wake.words[0]
    positives, negatives, noises = (
        [AudioFile(path, settings.audio.channel) for path in find_recordings(paths)]
        for paths in (args.positive, args.negative, args.noise)
    )
    noise = list(islice(chain.from_iterable(f.frames(0.08) for f in noises), _MOST_NOISE_FRAMES))
    bed, rng = np.concatenate(noise) if noise else None, np.random.default_rng(0)
    starts = {file.path: int(rng.integers(len(bed))) for file in positives if bed is not None}
    evaluation = Evaluation(word)

    def count(job: AudioFile | Piece) -> Counter[float]:
        if isinstance(job, Piece):
            return Counter(s for _, woken in job.judged(evaluation.wakes) for s in woken)
        frames = np.array([*job.frames(PADDING)])
        mixed = frames if bed is None else in_noise(frames, bed, args.snr, starts[job.path])
        return Counter(chain.from_iterable(evaluation.wakes(mixed)))

    jobs: list[AudioFile | Piece] = [*chain.from_iterable(map(pieces_of, negatives)), *positives]
    with progress_bar(sum(job.seconds for job in jobs) + 1) as bar:
        for job, wakes in zip(jobs, on_all_cores(count, jobs), strict=True):
            if isinstance(job, Piece):
                evaluation.add_negative(wakes, job.seconds)
            else:
                evaluation.add_positive(wakes)
            bar.update(job.seconds)
    print(*_report(name_of(word), evaluation.results), sep="\n")
    if curve:
        curve.save(name_of(word), evaluation.results)
    return 0


def _find_word(given: str, configured: Sequence[str]) -> str:
    from voiced.models.catalogue import name_of

    by_name = {name_of(word): word for word in configured}
    return by_name.get(given) or loading.anchored_word(given, Path.cwd())


def _report(name: str, results: "Results") -> Iterator[str]:
    from voiced.tools.evaluation import FALSE_PER_HOUR

    yield f"{name}: {results.recordings} recordings of the word, {results.hours:.2f} h without it\n"
    yield "sensitivity  missed  false wakes  per hour"
    for sensitivity, missed in results.missed.items():
        false = results.false[sensitivity]
        share, rate = missed / results.recordings, false / results.hours
        yield f"{sensitivity:11}  {share:6.1%}  {false:11}  {rate:8.1f}"
    yield ""
    if doubts := list(results.doubts()):
        yield f"There is too little audio to recommend a sensitivity: {'; '.join(doubts)}."
    elif (best := results.recommendation()) is None:
        yield f"No sensitivity keeps to {FALSE_PER_HOUR} false wakes an hour. Try another model."
    elif results.missed[best] > results.recordings / 2:
        yield f"Most recordings are missed even at {best}. Do they say the word of this model?"
    else:
        yield f"Recommended: wake.sensitivity.{json.dumps(name, ensure_ascii=False)} = {best}"
        if not results.false[best]:
            yield f"With none in this much audio, expect under {3 / results.hours:.1f} an hour."
