import io

import pytest

from tests.stage import Scripted, ask, perform, scene, settings, sine, timed
from voiced.backends.protocol import BackendError, FollowUp, Sentence, Transcript
from voiced.hub import Status
from voiced.service.conversation import Conversation


def told(entries, *assignments, words=("alexa",), muted=False, volume=1):
    conversation, status = Conversation(screen := io.StringIO()), Status()
    status.words, status.muted, status.volume = words, muted, volume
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
        "Say 'alexa', then a request, such as 'set a timer for ten minutes'.",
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


def turn(backend):
    run = perform(scene(8, *ask()), backend=backend)
    return [line.strip() for line in told(run.events, "backend.kind=homeassistant")[6:]]


def test_a_request_is_shown_before_its_failure():
    request, failure, *_ = turn(Scripted(BackendError("command", "gone")))
    assert ("you: (a request of" in request, "backend failed" in failure) == (True, True)


def test_it_says_that_it_listens_for_a_follow_up():
    lines = turn(Scripted(Sentence("Which?"), sine(300, 0.2), FollowUp()))
    assert "(listening)" in lines[lines.index("voiced: Which?") :]


def test_what_is_done_in_silence_is_not_called_no_answer():
    asked = {"event": "state", "state": "THINKING"}
    paused = {"event": "music", "state": "paused", "source": "jazz"}
    done = {"event": "turn", "outcome": "empty"}
    lines = told([asked, paused, done, paused, asked, done])
    assert [line.strip() for line in lines if line] == [*["(paused jazz)"] * 2, "(gave no answer)"]


def test_what_was_remembered_is_told_after_the_greeting_and_in_place_of_the_invitation():
    remembered = [{"event": "volume", "volume": 0.4}, {"event": "mute", "muted": True}]
    lines = told([*remembered, {"event": "ready", "device": "Jabra"}], muted=True, volume=0.4)
    assert lines[0] == "voiced is ready on Jabra."
    assert lines[-3:-1] == ["Its volume is 40%.", "Muted. `voiced ctl unmute` undoes that."]
