"""Print the wake words that the daemon would hear in recordings, and nothing if there are none."""

import argparse
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import structlog

from voiced.cli.context import Context, progress_bar
from voiced.errors import VoicedError

if TYPE_CHECKING:
    from voiced.audio.frames import Samples

Judge: TypeAlias = Callable[[Iterator["Samples"]], Iterator[dict[str, float]]]
"""For each frame of one stretch of audio, the words to report and their scores."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files or folders")
    parser.add_argument("--json", action="store_true", help="print one JSON object per line")
    parser.add_argument(
        "--scores", action="store_true", help="print openWakeWord's raw score for every 80 ms"
    )


def run(context: Context) -> int:
    from voiced.audio.files import AudioFile, find_recordings
    from voiced.tools.pieces import PADDING, Piece, on_all_cores, pieces_of

    args, pieces, unreadable = context.args, list[Piece](), set[Path]()
    judge = _raw_scores(context) if args.scores else _decisions(context)

    def examine(piece: Piece) -> tuple[list[str], VoicedError | None]:
        lines: list[str] = []
        try:
            for t, scores in piece.judged(judge, 0 if args.scores else PADDING):
                lines += (_line(piece.file.path, t, w, scores[w], args.json) for w in scores)
        except VoicedError as error:
            return lines, error
        return lines, None

    for path in list(find_recordings(args.paths)):
        try:
            pieces += pieces_of(AudioFile(path, context.settings.audio.channel))
        except VoicedError as error:
            context.log.error(error)
            unreadable.add(path)
    with progress_bar(sum(piece.seconds for piece in pieces) + 1) as bar:
        for piece, (lines, fault) in zip(pieces, on_all_cores(examine, pieces), strict=True):
            bar.clear()
            print("".join(f"{line}\n" for line in lines), end="", flush=True)
            if fault and piece.file.path not in unreadable:
                context.log.error(fault)
                unreadable.add(piece.file.path)
            bar.update(piece.seconds)
    return int(bool(unreadable))


def _line(path: Path, t: float, word: str, score: float, as_json: bool) -> str:
    if as_json:
        fields = {"file": str(path), "t": round(t, 2), "word": word, "score": round(score, 6)}
        return json.dumps(fields)
    return f"{path}  {t:8.2f} s  {word}  {score:.3f}"


def _decisions(context: Context) -> Judge:
    from voiced.hearing.hum import AboveHum
    from voiced.hearing.wake import WakeDetector
    from voiced.models.loaded import wake_models

    wake = context.settings.wake
    models = wake_models(wake.words)
    if models.lack:
        structlog.get_logger().warning("model_unusable", message=models.lack)
    detector = WakeDetector.of(models, wake.sensitivity)

    def judge(frames: Iterator["Samples"]) -> Iterator[dict[str, float]]:
        detector.reset()
        for word in map(detector.hear, map(AboveHum().push, frames)):
            yield {word.name: word.score} if word else {}

    return judge


def _raw_scores(context: Context) -> Judge:
    from voiced.hearing.wake.openwakeword import OpenWakeWord
    from voiced.models.loaded import wake_models

    models = wake_models(context.settings.wake.words)
    if not models.embedding:
        raise VoicedError("--scores needs an openWakeWord model, and wake.words has none")
    scorer = OpenWakeWord(models.embedding, models.classifiers)

    def judge(frames: Iterator["Samples"]) -> Iterator[dict[str, float]]:
        scorer.reset()
        return map(scorer.push, frames)

    return judge
