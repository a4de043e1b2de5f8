import io

import pytest

from tests.stage import Scripted, ask, perform, scene, settings, sine, timed
from voiced.backends.protocol import BackendError, Sentence, Transcript
from voiced.hub import Status
from voiced.service.conversation import Conversation


def told(entries, *assignments, words=("alexa",)):
    conversation, status = Conversation(screen := io.StringIO()), Status()
    status.words = words
    conversation.introduce(settings(*assignments), status)
    for entry in entries:
        conversation(entry)
    return screen.getvalue().splitlines()


def test_a_turn_reads_as_a_conversation():
    steps = Transcript("Turn", False), Transcript("Turn on the lamp.", True)
    steps += (
        Sentence("It is on."),
        sine(300, 0.2),
        Sentence("Anything else."),
        BackendError("tts", "gone"),
    )
    beside = timed((5, lambda d: d.set_volume(0.4)), (5.1, lambda d: d.timers.start(600, "tea")))
    run = perform(scene(6, *ask()), backend=Scripted(*steps), beside=beside)
    assert told(run.events, "backend.kind=pipeline")[2:] == [
        "Say 'alexa', then a request.",
        "",
        "   you: alexa",
        "        (beep: listening)",
        "   you: Turn on the lamp.",
        "voiced: It is on.",
        "        Anything else.",
        "     !  backend failed: tts: gone",
        "",
        "        (volume 40%)",
        "        (tea timer set, 0:10:00)",
        "bye",
    ]


@pytest.mark.parametrize(
    ("trigger", "advice"),
    [("word", "Say 'hey jarvis' or 'Marvin'"), ("speech", "Say anything"), ("manual", "ctl wake")],
)
def test_it_says_what_to_do(trigger, advice):
    ready = {"event": "ready", "level": "info", "device": "Jabra"}
    assert advice in told([ready], f"wake.trigger={trigger}", words=("hey_jarvis", "Marvin"))[-2]


@pytest.mark.parametrize(
    ("text", "columns"), [("word \x1b[2J\n" * 40, 1), ("x" * 200, 1), ("\u65e5" * 99, 2)]
)
def test_lines_fit_80_columns_and_steer_no_terminal(text, columns):
    problem = {"event": "x", "level": "warning", "cause": text, "fix": text}
    lines = told([{"event": "reply", "level": "info", "text": text}, problem])
    assert len(lines) > 6
    assert all(8 + columns * len(line[8:]) < 80 and line.isprintable() for line in lines)
