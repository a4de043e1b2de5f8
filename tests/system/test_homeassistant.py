"""The deployed service as a satellite of a real Home Assistant, with real Whisper and Piper."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.process import speech, until
from tests.radio import band, encode
from tests.stage import pitch, sine
from tests.system.homeassistant import HERE, HomeAssistant
from voiced.audio.frames import RATE, decibels
from voiced.models.catalogue import stock_micro

RADIO = "http://127.0.0.1:8091"
SETTINGS = """
backend.kind = "homeassistant"
homeassistant.listen = "127.0.0.1:6053"
homeassistant.name = "Hall"
log.transcripts = true
"""


@pytest.fixture(scope="module")
def home(box, assistant, tmp_path_factory):
    box.ensure_deployed()
    box.configure(SETTINGS)
    folder, model = tmp_path_factory.mktemp("home"), stock_micro()["hey_jarvis"]
    (offers := folder / "custom_wake_words").mkdir()
    shutil.copy(model.with_suffix(".tflite"), offers / "luna.tflite")
    (offers / "luna.json").write_text(model.read_text().replace("Hey Jarvis", "Hello Luna"))
    home = HomeAssistant(box, folder)
    home.start()
    try:
        home.onboard()
        for port in (10300, 10200):
            home.configure("wyoming", {"host": "127.0.0.1", "port": port})
        pipeline = home.websocket(
            "assist_pipeline/pipeline/create", name="Test", language="en",
            conversation_engine="conversation.home_assistant", conversation_language="en",
            stt_engine=home.entity("stt."), stt_language="en",
            tts_engine=home.entity("tts."), tts_language="en_US", tts_voice="en_US-ljspeech-medium",
            wake_word_entity=None, wake_word_id=None,
        )  # fmt: skip
        home.websocket("assist_pipeline/pipeline/set_preferred", pipeline_id=pipeline["id"])
        lamp = {"entity_ids": ["input_boolean.lamp"], "assistants": ["conversation"]}
        home.websocket("homeassistant/expose_entity", should_expose=True, **lamp)

        (discovered,) = until(lambda: home.websocket("config_entries/flow/progress"), 60, home.log)
        key = box.ssh("voiced ctl pair").stdout.split()[-1]
        home.configure(discovered, {}, {"noise_psk": key})
        until_connected(box, home)
        yield home
    finally:
        home.stop()


def until_connected(box, home):
    until(lambda: "back end" not in box.status()["problems"], 120, box.recent_log)
    until(lambda: home.state("assist_satellite.") == "idle", 30, home.log)


def is_heard(room, since):
    return (abs(room.heard(since)) > 1000).sum() > RATE / 10


def turn_on_the_lamp(box, home, room):
    home.call("input_boolean/turn_off")
    words, start = speech("alexa", "lamp"), room.now()
    assert box.expect_turn(lambda: room.say(words))["outcome"] == "ok"
    assert home.state("input_boolean.") == "on", box.recent_log()
    assert is_heard(room, since=start + len(words) / RATE)
    until(lambda: home.state("assist_satellite.") == "idle")


def test_the_lamp_is_switched_and_the_answer_is_heard(box, home, room):
    turn_on_the_lamp(box, home, room)


def test_an_announcement(box, home, room):
    start = room.now()
    home.call("assist_satellite/announce", message="Dinner is ready.")
    assert box.status()["last_turn"]["outcome"] == "ok"
    assert is_heard(room, since=start)


def test_a_question_gets_its_answer(box, home, room):
    answers = [{"id": "yes", "sentences": ["yes"]}]
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(
            home.call,
            "assist_satellite/ask_question?return_response",
            question="Tea?",
            answers=answers,
        )
        until(lambda: box.status()["state"] == "RECORDING", 60, box.recent_log)
        room.say(speech("yes"))
        assert asked.result()["service_response"]["id"] == "yes"


@pytest.mark.parametrize("trouble", ["mute", "stop", "gone"])
def test_a_question_that_gets_no_answer_ends_and_holds_nothing_up(box, home, room, trouble):
    until(lambda: box.status()["state"] == "IDLE")
    question = {"question": "Would you like a cup of tea, or would you rather have coffee?"}
    if trouble == "gone":
        question = {
            "question_media_id": {
                "media_content_id": f"{RADIO}/gone",
                "media_content_type": "music",
            }
        }
    box.run(f"voiced ctl {'mute' if trouble == 'mute' else 'unmute'}")
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(home.call, "assist_satellite/ask_question?return_response", **question)
        if trouble == "stop":
            until(lambda: box.status()["state"] == "PLAYBACK", 30, box.recent_log)
            box.run("voiced ctl stop")
        assert "No answer" in str(asked.exception(30))
    box.run("voiced ctl unmute; sleep 1")  # for the echo of the question
    turn_on_the_lamp(box, home, room)


@pytest.fixture
def radio(box, tmp_path):
    serve = "-m", "http.server", "-b", "127.0.0.1", "-d", tmp_path, RADIO.rpartition(":")[2]
    with subprocess.Popen(box.on_its_network(sys.executable, *serve)) as server:
        until(lambda: box.run(f"curl -s {RADIO}", check=False).returncode == 0)
        yield tmp_path
        box.run("voiced ctl stop")
        server.terminate()


def test_music_ducks_for_a_request_and_comes_back(box, home, room, radio):
    def drone(at):
        """The level of its lowest note, in decibels."""
        until(lambda: room.now() > at + 0.25)
        return decibels(abs(np.fft.rfft(room.heard(at)[: RATE // 4])[15]))

    encode(band(90) + sine(60, 90, 0.1), radio / "music.mp3")
    home.call(
        "media_player/play_media", media_content_id=f"{RADIO}/music.mp3", media_content_type="music"
    )
    until(lambda: home.state("media_player.") == "playing", 30, box.recent_log)
    before, start = drone(room.now() + 3), room.now()
    turn_on_the_lamp(box, home, room)
    during = min(drone(start + at) for at in np.arange(1, 4, 0.25))
    assert (during - before, drone(room.now() + 1) - before) == pytest.approx((-20, 0), abs=2)
    for service, state in ("pause", "paused"), ("play", "playing"), ("stop", "idle"):
        home.call(f"media_player/media_{service}")
        until(lambda state=state: home.state("media_player.") == state)


@pytest.mark.parametrize(
    ("how", "gap"),
    [
        ({"announce": True}, [{"delay": 0.3}]),
        ({"announce": True, "extra": {"bypass_proxy": True}}, []),
        ({"enqueue": "add"}, []),
    ],
)
def test_three_clips_in_a_queue_are_all_played(box, home, room, radio, how, gap):
    def clip(hertz):
        encode(sine(hertz, 2), radio / f"{hertz}.mp3")
        media = {"media_content_id": f"{RADIO}/{hertz}.mp3", "media_content_type": "music"}
        return {"action": "media_player.play_media", "data": media | how | {"entity_id": player}}

    player, start = home.entity("media_player."), room.now()
    script = [step for hertz in (400, 500, 600, 700) for step in (clip(hertz), *gap)]
    home.websocket("execute_script", sequence=script)
    until(lambda: room.now() > start + 13)
    seconds = room.heard(start)[: 13 * RATE].reshape(-1, RATE)
    assert [*dict.fromkeys(map(pitch, filter(np.any, seconds)))] == pytest.approx(
        [400, 500, 600, 700], abs=5
    )


def test_its_speech_comes_as_wav(box, home, room):
    turn_on_the_lamp(box, home, room)
    pipeline = {"pipeline_id": home.websocket("assist_pipeline/pipeline/get")["id"]}
    run = home.websocket("assist_pipeline/pipeline_debug/list", **pipeline)["pipeline_runs"][-1]
    events = home.websocket(
        "assist_pipeline/pipeline_debug/get", **pipeline, pipeline_run_id=run["pipeline_run_id"]
    )["events"]
    assert events[0]["data"]["tts_output"]["url"].endswith(".wav")


def test_volume_steps_and_how_it_listens(box, home, room):
    home.call("media_player/volume_down")
    until(lambda: box.status()["volume"] == 0.9)
    home.call("media_player/volume_up")
    home.call("number/set_value", "alexa_sensitivity", value=0.6)
    home.call("select/select_option", "barge_in", option="wake")
    home.call("text/set_value", value="hey kitchen")
    until(lambda: home.state("text.") == "hey kitchen", 15, box.recent_log)
    assert (home.state("number.", "alexa_sensitivity"), box.status()["volume"]) == ("0.6", 1)
    assert box.expect_turn(lambda: room.say(speech("kitchen", "lamp")))["outcome"] == "ok"
    home.call("select/select_option", "barge_in", option="off")
    home.call("text/set_value", value="")
    until(lambda: box.status()["wake_words"] == ["alexa"])


def test_a_model_that_it_offers_becomes_the_wake_word(box, home, room):
    home.call("select/select_option", "wake_word", option="Hello Luna")
    until(lambda: box.status()["wake_words"] == ["luna"], 15, box.recent_log)
    assert box.expect_turn(lambda: room.say(speech("jarvis", "lamp")))["outcome"] == "ok"
    assert home.state("select.", "wake_word") == "Hello Luna"
    home.call("select/select_option", "wake_word", option="Alexa")
    until(lambda: box.status()["wake_words"] == ["alexa"])


def test_a_timer_rings_until_the_wake_word(box, home, room):
    until(lambda: box.status()["state"] == "IDLE")
    assert box.expect_turn(lambda: room.say(speech("alexa", "timer")))["outcome"] == "ok"
    until(lambda: box.status()["state"] == "PLAYBACK", 20, box.recent_log)
    rung = box.expect_turn(lambda: room.say(speech("alexa")))
    assert (rung["trigger"], rung["outcome"]) == ("announcement", "interrupted")
    box.run("voiced ctl stop")


def test_mute_volume_and_wake_word_agree_and_outlast_a_restart(box, home):
    home.call("switch/turn_on", "mute")
    home.call("media_player/volume_set", volume_level=0.8)
    home.call("select/select_option", "wake_word", option="Hey Jarvis")
    until(lambda: box.status()["wake_words"] == ["hey_jarvis"])
    box.run("systemctl restart voiced")
    until_connected(box, home)
    assert {
        "muted": True,
        "volume": 0.8,
        "wake_words": ["hey_jarvis"],
    }.items() <= box.status().items()
    box.ssh("voiced ctl unmute; voiced ctl volume 100")
    until(lambda: home.state("switch.", "mute") == "off")
    home.call("select/select_option", "wake_word", option="Alexa")
    until(lambda: box.status()["wake_words"] == ["alexa"])


def test_it_recovers_from_a_restart_of_home_assistant(box, home, room):
    home.stop()
    assert box.expect_turn(lambda: room.say(speech("alexa")))["outcome"] == "error"
    assert "Home Assistant is not connected" in box.show("StatusText")
    home.start()
    until_connected(box, home)
    turn_on_the_lamp(box, home, room)


def test_a_conversation_with_a_follow_up(box, home, room, questioner):
    home.configure("llama_cpp", {"base_url": questioner}, {"chat_model": "questioner"})
    agent = home.entity("conversation.", "questioner")
    pipeline = home.websocket("assist_pipeline/pipeline/get")
    pipeline |= {"pipeline_id": pipeline.pop("id"), "conversation_engine": agent}
    home.websocket("assist_pipeline/pipeline/update", **pipeline | {"conversation_language": "*"})

    home.call("assist_satellite/start_conversation", start_message="Hello.")
    for _ in range(2):
        until(lambda: box.status()["state"] == "RECORDING", 30, box.recent_log)
        turn = box.expect_turn(lambda: room.say(speech("yes")))
        assert (turn["trigger"], turn["outcome"]) == ("follow_up", "ok"), box.recent_log()
    box.run("voiced ctl stop")


@pytest.fixture
def questioner(box):
    command = box.on_its_network(sys.executable, HERE / "questioner.py")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        server.stdout.readline()
        yield "http://127.0.0.1:8090/v1"
        server.terminate()
