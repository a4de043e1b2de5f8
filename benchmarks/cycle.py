"""The cycle with real voices, on the simulated card: `python -m benchmarks.cycle CORPUS`."""

import sys
from pathlib import Path

from benchmarks.corpus import at_level, clips, trimmed
from tests.stage import Scripted, ask, clip, perform, scene
from voiced.audio.frames import RATE


def request_is_whole(word, command, pause):
    """None if the wake word was missed."""
    start = 1 + len(word) / RATE + pause
    audio = scene(start + 2.5, (1, word), (start, command))
    run = perform(audio, backend=Scripted(), echo_db=0)
    if not run.named("utterance"):
        return None
    utterance = run.named("utterance")[0]
    return utterance["start"] <= start + 0.01 and utterance["end"] > start + 0.5


def is_heard_after_a_reply(word):
    backend = Scripted(clip("question"))
    end = perform(scene(4, *ask()), backend=backend).sounding()[1]
    run = perform(scene(end + 3, *ask(), (end + 0.5, word)), backend=backend, echo_db=0)
    return len(run.named("wake")) == 2


def main(corpus):
    words = [at_level(trimmed(word)) for word in clips(corpus / "wake/alexa")]
    commands = [at_level(trimmed(c))[:RATE] for c in clips(corpus / "commands")[: len(words)]]
    pairs = list(zip(words, commands, strict=True))
    for name, results in [
        ("Heard 0.5 s after a reply", map(is_heard_after_a_reply, words[:60])),
        ("Request kept, in one breath", (request_is_whole(*pair, 0) for pair in pairs)),
        ("Request kept, 2 s after the beep", (request_is_whole(*pair, 2.3) for pair in pairs)),
    ]:
        results = [result for result in results if result is not None]
        print(f"{name}: {sum(results)} of {len(results)}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
