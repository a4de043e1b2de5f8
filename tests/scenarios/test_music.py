"""Music through real ffmpeg, in virtual time."""

import asyncio

import numpy as np
import pytest
import soundfile

from tests.kitchen import CANNOT_HELP, typed_pipeline
from tests.radio import band, encode, tune
from tests.stage import (
    Scripted,
    ask,
    clip,
    find,
    length,
    perform,
    pitch,
    scene,
    sine,
    sounds,
    timed,
)
from voiced.audio.ffmpeg import Track
from voiced.audio.frames import RATE, decibels
from voiced.errors import VoicedError
from voiced.sim.card import Fault

ROOM = {"echo_db": 0, "drift_ppm": 100, "distortion": 0.3}


@pytest.fixture
def play(tmp_path):
    def action(samples, at=0.2):
        soundfile.write(path := tmp_path / f"{at}.wav", samples, RATE)
        return at, lambda daemon: daemon.music.play(Track.of(path))

    return action


def level(run, at, hertz=200):
    span = run.played[round(at * RATE) :][: RATE // 10]
    return round(decibels(abs(np.fft.rfft(span)[hertz // 10]) / len(span) * 2 / 0.2))


def second_at(run, at):
    return round((pitch(run.played[round(at * RATE) :][: RATE // 4]) - 300) / 20)


@pytest.mark.parametrize("cause", ["word", "announcement", "alarm"])
def test_it_ducks_by_20_db_for_a_turn_with_no_click_and_comes_back(play, cause):
    actions = {
        "word": [],
        "announcement": [(2, lambda d: d.announce(sounds(sine(100, 2, 0.01))))],
        "alarm": [(2, lambda d: d.ring()), (4.5, lambda d: d.stop())],
    }[cause]
    audio, backend = scene(8, *ask() * (cause == "word")), Scripted(sine(100, 1, 0.01))
    quiet = "sounds.wake=none", "sounds.alarm=none"
    run = perform(audio, *quiet, backend=backend, beside=timed(play(sine(200, 7.5)), *actions))
    began, ended = run.named("state")[1]["t"], run.values("turn", "t")[0]
    times = began - 0.1, began + 0.2, ended - 0.1, ended + 1
    assert [level(run, at) for at in times] == [0, -20, -20, 0]
    assert abs(np.diff(run.played[RATE : 7 * RATE])).max() < 1.1 * abs(np.diff(sine(200, 1))).max()
    assert run.values("music", "state") == ["playing", "idle"]


def test_a_pause_loses_nothing_and_mute_does_not_stop_it(play):
    pause, resume = ((at, lambda d, at=at: d.music.pause(at == 2.7)) for at in (2.7, 100))
    run = perform(
        scene(101), beside=timed(play(tune(9)), (1, lambda d: d.mute(True)), pause, resume)
    )
    assert [second_at(run, at) for at in (2.4, 100.1, 100.8, 106.2)] == [2, 2, 3, 8]
    assert run.sounding(2.9, 100) is None
    assert run.values("music", "state") == ["playing", "paused", "playing", "idle"]


def test_a_pause_holds_however_soon_it_comes(play):
    async def at_once(daemon):
        starting = asyncio.create_task(play(tune(5))[1](daemon))
        await asyncio.sleep(0)
        daemon.music.pause(True)
        await starting
        await asyncio.sleep(1)
        daemon.music.pause(False)
        daemon.music.pause(True)

    run = perform(scene(4), beside=timed((0.2, at_once)))
    assert (run.sounding(), run.values("music", "state")) == (None, ["paused", "playing", "paused"])


@pytest.mark.parametrize("fault", ["unplug", "stall", "stuck_speaker"])
def test_it_carries_on_after_the_device_comes_back(play, fault):
    run = perform(scene(9), beside=timed(play(tune(6))), faults=[Fault(fault, 2.7, 3)])
    resumed, ended = run.sounding(since=5.7)
    assert (second_at(run, resumed), second_at(run, ended - 0.3)) == (2, 5)
    assert run.values("music", "state") == ["playing", "idle"]


def test_a_track_that_fails_leaves_the_last_one_playing(play, radio):
    async def try_another(daemon):
        with pytest.raises(VoicedError, match=r"cannot play 127\.0\.0\.1: .* HTTP 404"):
            await daemon.music.play(Track.at(f"{radio.url}/gone"))
        assert daemon.report()["music"] == {"state": "playing", "source": "0.2.wav"}

    run = perform(scene(5), beside=timed(play(tune(9)), (1, try_another), play(sine(900, 1), 3)))
    assert (second_at(run, 2.5), pitch(run.played[round(3.2 * RATE) :])) == (
        2,
        pytest.approx(900, abs=2),
    )
    assert run.sounding()[1] < 4.2


def test_a_stream_that_stays_away_ends_with_one_line(radio):
    encode(tune(3), radio.folder / "a.mp3")
    radio.is_live, radio.faults = True, [None, *[503] * 99]
    url = f"{radio.url}/a.mp3".replace("//", "//me:secret@")
    run = perform(scene(40), beside=timed((0.2, lambda d: d.music.play(Track.at(url)))))
    assert [e["event"] for e in run.events if "music" in e["event"]] == ["music", "music_failed"]
    assert "secret" not in str(run.events)


def test_tracks_wait_in_a_queue(play, radio):
    encode(sine(900, 1), radio.folder / "a.flac")
    later = [
        (at, lambda d, name=name: d.music.enqueue(Track.at(f"{radio.url}/{name}", name)))
        for at, name in ((1, "gone"), (1.1, "a.flac"))
    ]

    async def play_in_vain(daemon):
        with pytest.raises(VoicedError):
            await daemon.music.play(Track.at(f"{radio.url}/typo", "typo"))

    later.append((1.5, play_in_vain))
    run = perform(scene(5), beside=timed(play(tune(2)), *later))
    assert [e.get("source") for e in run.named("music")] == ["0.2.wav", "a.flac", None]
    assert run.values("music_failed", "source") == ["typo", "gone"]


@pytest.mark.parametrize("mode", ["off", "wake", "speech", "level"])
def test_the_wake_word_and_stop_are_heard_over_it_in_any_mode(play, mode):
    audio, backend = scene(13, *ask(4), (11, "stop")), Scripted(sine(300, 0.3))
    run = perform(
        audio, f"barge_in.mode={mode}", backend=backend, beside=timed(play(band(20))), **ROOM
    )
    assert run.outcomes == ["ok"]
    assert find(clip("lamp"), backend.requests[0])[1] > 0.7
    assert 11.3 < run.sounding()[1] < 12.5


def test_stop_ends_one_thing_at_a_time(play):
    audio = scene(19, (5.2, "stop"), (10, "stop"), (14, "alexa"), (15.2, "stop"))
    reply = (8, lambda d: d.announce(sounds(clip("story"))))
    beside = timed(play(band(30) / 2), (3, lambda d: d.ring()), reply)
    run = perform(audio, beside=beside, **ROOM)
    assert run.outcomes == ["stopped"] * 3
    assert run.values("music", "t")[1] == pytest.approx(run.values("turn", "t")[2])


def test_the_word_stop_in_passing_leaves_it_playing(play):
    talk = np.concatenate([clip("lamp"), clip("stop"), clip("question")])
    run = perform(scene(9, (3, talk)), beside=timed(play(band(9) / 3)), **ROOM)
    assert run.sounding()[1] > 9


@pytest.mark.parametrize(("trigger", "turns"), [("speech", 1), ("manual", 0)])
def test_the_wake_word_opens_the_microphone_unless_only_a_command_may(play, trigger, turns):
    run = perform(scene(8, *ask(4)), f"wake.trigger={trigger}", beside=timed(play(band(8))), **ROOM)
    assert len(run.outcomes) == turns


def test_talk_radio_neither_wakes_it_nor_holds_a_request_open(play):
    said = [np.pad(clip(name), 6000) for name in ("boast", "alexa", "stop", "story", "story")]
    at = sum(map(len, said[:3])) / RATE + 3
    audio = scene(at + 17, *ask(at), (at + 9, "alexa"))
    backend, beside = Scripted(sine(300, 0.3)), timed(play(np.concatenate(said)))
    run = perform(audio, backend=backend, beside=beside, **ROOM)
    assert run.outcomes == ["ok", "no_speech"]
    assert run.values("utterance", "end")[0] < at + 0.8 + length("lamp") + 1.2
    assert run.values("music", "t")[1] > at + 17


STATIONS = [*(f"BBC Radio {n}" for n in (4, 5, 2)), "Jazz FM", "Café del Mar", "Songs for Cooking"]


def after_saying(tmp_path, *texts, language="en", stations=STATIONS):
    """The answers, and what the music did."""

    def ask_for(text):
        return lambda daemon: setattr(backend._transcriber, "text", text) or daemon.wake()

    soundfile.write(path := tmp_path / "a.wav", tune(8), RATE)
    chosen = [f'music.stations."{name}"={path}' for name in stations]
    backend = typed_pipeline(*chosen, f"pipeline.language={language}")
    beside = timed(*((1 + 2 * n, ask_for(text)) for n, text in enumerate(texts)))
    run = perform(scene(1 + 2 * len(texts)), *chosen, backend=backend, beside=beside)
    changes = [(e["state"], e["source"]) for e in run.named("music") if "source" in e]
    return run.values("reply", "text"), changes


@pytest.mark.parametrize(
    ("text", "station"),
    [
        ("Play BBC Radio 5.", "BBC Radio 5"),
        ("play radio four", "BBC Radio 4"),
        ("Play radio for.", "BBC Radio 4"),
        ("Play BBC Radio too", "BBC Radio 2"),
        ("Play BBC Radio to.", "BBC Radio 2"),
        ("Play BBC Radio won", None),
        ("Play songs 4 cooking", "Songs for Cooking"),
        ("Could you put on some jazz, please?", "Jazz FM"),
        ("Play cafe dell mar", "Café del Mar"),
        ("Turn on the radio", "BBC Radio 4"),
        ("Play BBC Radio 6", None),
        ("Play BBC Radio six", None),
        ("Play BBC Radio fourteen", None),
        ("Turn on the cafe", None),
        ("Play a game with me", None),
        ("Carry on", None),
        ("Pause", None),
    ],
)
def test_a_station_is_played_by_its_name(tmp_path, text, station):
    expected = ([f"Playing {station}."], [("playing", station)]) if station else ([CANNOT_HELP], [])
    assert after_saying(tmp_path, text) == expected


@pytest.mark.parametrize(
    ("language", "texts"),
    [
        ("en", ["Play Jazz FM", "Pause.", "Carry on."]),
        ("de", ["Spiele Jazz FM", "Pause", "Weiter"]),
    ],
)
def test_pause_and_carry_on(tmp_path, language, texts):
    answers, states = after_saying(tmp_path, *texts, language=language)
    assert (len(answers), [state for state, _ in states]) == (1, ["playing", "paused", "playing"])


def test_stop_the_music_is_no_pause(tmp_path):
    answers, _ = after_saying(tmp_path, "Play Jazz FM", "Stop the music.", "Carry on")
    assert answers == ["Playing Jazz FM.", CANNOT_HELP]


def test_a_skill_says_why_there_is_no_music(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    answers, _ = after_saying(tmp_path, "Play Jazz FM", "Pause the music")
    assert answers == ["I can't play Jazz FM: ffmpeg is not installed.", "Nothing is playing."]
