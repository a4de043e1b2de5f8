"""Teach voiced how you say a typed wake word: say it three times, or give recordings."""

import argparse
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from voiced.cli import borrowing
from voiced.cli.context import Context
from voiced.errors import VoicedError
from voiced.models import catalogue, learnt, spelling
from voiced.service import client
from voiced.settings import loading
from voiced.settings.schema import Audio

if TYPE_CHECKING:
    from voiced.audio.frames import Samples

_TAKES, _MOST_TAKES = 3, 50
_PATIENCE = 15  # seconds for each


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("word", metavar="WORD", help="as it stands in wake.words")
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="PATH", help="files or folders that say only that"
    )


def run(context: Context) -> int:
    import asyncio

    from voiced.models.loaded import recogniser, wake_models
    from voiced.tools.learning import Lesson

    word, paths, settings = context.args.word, context.args.paths, context.settings
    if not catalogue.is_typed(loading.anchored_word(word, Path.cwd())):
        raise VoicedError(f"{word!r} has a trained model. Only a typed word can be learnt")
    if reason := spelling.objection(word, may_be_foreign=True):
        raise VoicedError(f"{word!r} {reason}")
    typed = (spelling.letters(word),) if spelling.is_spellable(word) else ()
    known = (*typed, *learnt.spellings(word))
    recogniser()  # before anybody is asked to speak

    with nullcontext() if paths else borrowing.borrowed("learn") as loan:
        audio = settings.audio
        takes = _read(paths, audio) if paths else asyncio.run(_listen(word, audio, loan))
        lesson = Lesson(word, known, takes)
        before, after = lesson.heard(wake_models([]))
        is_needed = before < len(takes)  # each spelling adds false wakes
        if not (spellings := lesson.spellings() if is_needed else known):
            raise VoicedError(f"the recogniser makes nothing steady of {word!r}: try a longer one")
        if new := spellings[len(known) :]:
            path = learnt.save(word, spellings[len(typed) :][-learnt.MOST :])
            print(f"Learnt {', '.join(new)}. Saved in {path}")
            print("Each wakes voiced wherever it is said. To undo that, edit or delete the file.")
        else:
            reason = "no other spelling fits better" if is_needed else "each take wakes it already"
            print(f"There is nothing to add: {reason}.")

    if new and len(takes) > 1:
        now = f"Now in {after} of {len(takes)}, each tried on what the others taught."
        print(f"Heard in {before} of {len(takes)} before. {now}")
    else:
        print(f"Heard in {before} of {len(takes)} before.")
    if spelling.letters(word) not in map(spelling.letters, settings.wake.words):
        print(f"To use it, add {word!r} to wake.words and restart voiced.")
    elif new and not loan:
        print("If voiced is running, restart it.")
    return 0


def _read(paths: list[Path], audio: Audio) -> list["Samples"]:
    from voiced.audio.files import AudioFile, find_recordings
    from voiced.tools.learning import PADDING, utterances

    takes: list[Samples] = []
    for path in find_recordings(paths):
        if (file := AudioFile(path, audio.channel)).seconds > 120:
            raise VoicedError(f"{path} is over 2 minutes long, too long to say only the word")
        takes += utterances(file.frames(PADDING))
        if len(takes) >= _MOST_TAKES:
            break
    if not takes:
        raise VoicedError("no word was heard in the recordings: it needs a pause on each side")
    return takes[:_MOST_TAKES]


async def _listen(word: str, audio: Audio, loan: client.Call | None) -> list["Samples"]:
    import asyncio

    from voiced.tools.learning import Utterances

    takes, cutter = [], Utterances()
    async with borrowing.opened(audio, loan) as (device, microphone, _):
        for count in range(1, _TAKES + 1):
            print(f'{count}/{_TAKES}  From where you usually stand, say "{word}".', flush=True)
            try:
                async with asyncio.timeout(_PATIENCE):
                    take = None
                    while take is None:
                        if not (frame := await microphone.queue.get()):
                            raise VoicedError(f"{device} has stopped sending audio")
                        take = cutter.push(frame.samples)
            except TimeoutError:
                raise VoicedError(f"no word was heard on {device}, so nothing is changed") from None
            takes.append(take)
    return takes
