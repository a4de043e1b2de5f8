import subprocess

import numpy as np
import pytest

from tests.stage import SPEECH, Scripted, clip, detector, find, length, noise, perform, scene
from tests.stage import settings as load
from voiced.audio.frames import Framer
from voiced.errors import VoicedError
from voiced.hearing.reading import Match, Reading
from voiced.models import catalogue, learnt, store
from voiced.tools.learning import Lesson

KITCHEN = 'wake.words=["hey kitchen"]'


def wakes(words, audio):
    return [word.name for word in map(detector(words).hear, Framer().push(audio)) if word]


@pytest.mark.parametrize("word", ["hey kitchen", "Hey, Kitchen!", " HEY  kitchen.", "Hey.Kitchen"])
def test_case_punctuation_and_spacing_do_not_matter(word):
    (typed,) = load(f"wake.words=[{word!r}]").wake.words
    assert wakes([typed], scene(3, (1, "kitchen"))) == [word]


def test_typed_and_trained_words_are_told_apart_and_other_talk_is_not_heard():
    audio = scene(24, (1, "kitchen"), (3, "story"), (14, "alexa"), (16, "unfinished"))
    assert wakes(["alexa", "hey kitchen", "computer"], audio) == ["hey kitchen", "alexa"]


@pytest.mark.parametrize("offset", range(0, 10_000, 2500))
def test_it_is_heard_once_in_unbroken_talk(offset):
    talk = np.concatenate([clip("unfinished")[offset:], clip("kitchen"), clip("unfinished")])
    assert wakes(["hey kitchen"], scene(9, (0.5, talk))) == ["hey kitchen"]


def test_nothing_is_read_in_a_quiet_room(monkeypatch):
    ear = detector(["hey kitchen"])
    monkeypatch.setattr(Reading, "__init__", None)
    assert not any(map(ear.hear, Framer().push(noise(10, 0.01))))


@pytest.mark.parametrize("pause", [0, 1.2])
def test_a_whole_cycle_keeps_the_request(pause):
    backend, end = Scripted(clip("yes")), 1 + length("kitchen")
    run = perform(scene(6, (1, "kitchen"), (end + pause, "question")), KITCHEN, backend=backend)
    assert (run.values("wake", "word"), run.outcomes) == (["hey kitchen"], ["ok"])
    assert run.sounding()[0] < end + (0.45 if pause else 0.65)
    assert find(clip("question"), backend.requests[0])[1] > 0.9


@pytest.mark.parametrize(("reply", "outcome"), [("story", "interrupted"), ("kitchen", "ok")])
def test_it_interrupts_a_reply_unless_the_reply_says_it(reply, outcome):
    talk = [(1, "kitchen"), (2.3, "lamp"), *[(7, "kitchen")] * (reply == "story")]
    backend = Scripted(np.tile(np.pad(clip(reply), 4000), 1 if reply == "story" else 5))
    run = perform(scene(9, *talk), KITCHEN, "barge_in.mode=wake", backend=backend, echo_db=0)
    assert run.outcomes[0] == outcome


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("hey_jarvs", "neither a model's path nor one of"),
        ("ok_nabu", "Did you mean okay_nabu"),
        ("alxea", "write 'Alxea'"),
        ("Bob", "too short"),
        ("house", "too short"),
        ("?!", "too short"),
        ("thank you", "too common"),
        ("good-morning", "too common"),
        ("r2d2", "digits"),
        ("привет дом", "voiced learn"),
        ("la" * 500, "too long"),
    ],
)
def test_a_word_that_will_not_do_is_refused_with_the_reason(word, message):
    with pytest.raises(VoicedError, match=message):
        detector([word])


def test_a_typed_word_says_so_if_the_recogniser_is_missing(no_recogniser):
    with pytest.raises(VoicedError, match="needs the recogniser, but cannot download"):
        detector(["hey kitchen"])


def test_typed_words_need_no_model_that_forbids_commercial_use(monkeypatch):
    asked, find_file = [], store.find
    monkeypatch.setattr(store, "find", lambda name: asked.append(name) or find_file(name))
    run = perform(scene(5, (1, "kitchen"), (2.3, "lamp")), KITCHEN, "barge_in.mode=wake")
    restricted = {name: s.filename for name, s in store.manifest().items() if "NC" in s.licence}
    assert (run.outcomes, "alexa" in restricted) == (["ok"], True)
    assert not {*restricted.values(), store.EMBEDDING.filename} & set(asked)
    assert not catalogue.needed(["hey kitchen"]) & restricted.keys()
    assert catalogue.choices(["hey kitchen"]) == ["okay_nabu"]


def learn(word, *clips):
    command = ["voiced", "learn", word, *(SPEECH / f"{name}.flac" for name in clips)]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_word_in_another_script_is_learnt_from_recordings(tmp_path):
    result = learn("хей китчен", "kitchen", "kitchen", "lamp")
    assert "Heard in 0 of 3 before. Now in" in result.stdout
    (path,) = (tmp_path / "config/voiced/words").iterdir()
    assert "format = 1" in path.read_text()
    assert all("kitchen" in s for s in learnt.spellings("Хей, китчен")), "a stray take was learnt"
    assert wakes(["хей китчен"], scene(3, (1, "kitchen"))) == ["хей китчен"]


def test_nothing_is_learnt_from_takes_that_are_heard_already():
    result = learn("hey kitchin", "kitchen", "kitchen")
    assert "Heard in 2 of 2" in result.stdout
    assert learnt.spellings("hey kitchin") == ()


@pytest.mark.parametrize(
    ("word", "written", "kept"),
    [
        ("hey savant", "A seventh.", "heyseventh"),
        ("hey savant", "The seventh", "heyseventh"),
        ("hey savant", "Hi, seventh", "hiseventh"),
        ("my savant", "My seventh", "myseventh"),
    ],
)
def test_no_spelling_is_learnt_that_reads_as_part_of_a_sentence(monkeypatch, word, written, kept):
    monkeypatch.setattr(Reading, "text", written)
    monkeypatch.setattr(Reading, "find", lambda *given: Match(0, 0))
    assert Lesson(word, (), [clip("kitchen")]).spellings() == (kept,)


def test_learning_again_keeps_what_was_learnt():
    learn("hey savant", "kitchen")
    learn("hey savant", "jarvis")
    assert len(wakes(["hey savant"], scene(6, (1, "kitchen"), (4, "jarvis")))) == 2


@pytest.mark.parametrize(
    ("word", "recording", "message"),
    [("alexa", "alexa", "trained model"), ("hey savant", "story", "no word was heard")],
)
def test_what_cannot_be_learnt_is_refused(word, recording, message):
    result = learn(word, recording)
    assert (result.returncode, message in result.stderr) == (1, True)


def test_a_learnt_word_of_a_later_format_is_named():
    path = learnt.save("hey savant", ("heysavon",))
    path.write_text(path.read_text().replace("format = 1", "format = 2"))
    with pytest.raises(VoicedError, match=r"heysavant\.toml is not a learnt word of format 1"):
        detector(["hey savant"])
