"""The cycle with real voices, on the simulated card: `python -m benchmarks.cycle CORPUS`."""

import sys
from pathlib import Path

from benchmarks.corpus import at_level, clips, trimmed
from tests.stage import Scripted, ask, clip, find, perform, scene
from voiced.audio.frames import RATE


def request_is_whole(word, command, pause):
    backend = Scripted()
    start = 1 + len(word) / RATE + pause
    perform(scene(start + 3, (1, word), (start, command)), backend=backend, echo_db=0)
    onset = command[: RATE // 4]
    return bool(backend.requests) and find(onset, backend.requests[0])[1] > 0.6


def is_heard_after_a_reply(word):
    backend = Scripted(clip("question"))
    end = perform(scene(4, *ask()), backend=backend).sounding()[1]
    run = perform(scene(end + 3, *ask(), (end + 0.5, word)), backend=backend, echo_db=0)
    return len(run.named("wake")) == 2


def main(corpus):
    words = [at_level(trimmed(word)) for word in clips(corpus / "wake/alexa")]
    heard = [word for word in words if perform(scene(3, (1, word))).named("wake")]
    commands = [at_level(trimmed(c))[: 2 * RATE] for c in clips(corpus / "commands")[: len(heard)]]
    pairs = list(zip(heard, commands, strict=True))
    print(f"heard in a quiet room: {len(heard)} of {len(words)}")
    for name, results in [
        ("heard 0.5 s after a reply", map(is_heard_after_a_reply, words)),
        ("request kept, in one breath", (request_is_whole(*pair, 0) for pair in pairs)),
        ("request kept, 2 s after the beep", (request_is_whole(*pair, 2.3) for pair in pairs)),
    ]:
        results = list(results)
        print(f"{name}: {sum(results)} of {len(results)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
