"""Its media player, questions, and the entities that change how it listens."""

import asyncio
import hashlib
import json
import shutil

import numpy as np
import pytest
from aioesphomeapi import MediaPlayerCommand, MediaPlayerState, VoiceAssistantExternalWakeWord

from tests.home import Home
from tests.radio import encode, tune
from tests.servers import on_uvloop
from tests.stage import perform, scene, sine, timed, wav
from voiced.audio.frames import Sound
from voiced.backends.homeassistant import media
from voiced.backends.homeassistant.entities import MUTE, SPEAKER
from voiced.models.catalogue import stock_micro


async def keys_of(home):
    entities, _ = await home.client.list_entities_services()
    return {entity.name: entity.key for entity in entities}


@on_uvloop
async def test_the_player_plays_pauses_and_stops_and_shows_it(tmp_path, radio):
    encode(tune(30), radio.folder / "a.mp3")
    async with Home(tmp_path) as home:
        await home.connect()
        for command, state in [
            ({"media_url": f"{radio.url}/a.mp3"}, "PLAYING"),
            ({"command": MediaPlayerCommand.PAUSE}, "PAUSED"),
            ({"command": MediaPlayerCommand.PLAY}, "PLAYING"),
            ({"command": MediaPlayerCommand.STOP}, "IDLE"),
        ]:
            home.client.media_player_command(SPEAKER, **command)
            await home.until(lambda s=state: home.entities[SPEAKER].state == MediaPlayerState[s])
        assert home.outcomes == []
        assert home.values("music", "state") == ["playing", "paused", "playing", "idle"]


@on_uvloop
async def test_the_volume_steps_and_mutes(tmp_path):
    async with Home(tmp_path) as home:
        await home.connect()
        for name in "VOLUME_DOWN", "VOLUME_DOWN", "VOLUME_UP", "MUTE", "MUTE", "UNMUTE":
            home.client.media_player_command(SPEAKER, command=MediaPlayerCommand[name])
        await home.until(lambda: len(home.named("volume")) == 5)
        assert home.values("volume", "volume") == [0.9, 0.8, 0.9, 0, 0.9]


@pytest.mark.parametrize("trouble", ["muted", "failed", "stopped", "none"])
@on_uvloop
async def test_every_question_leads_to_one_run(tmp_path, radio, trouble):
    encode(sine(300, 0.5), radio.folder / "a.wav")
    async with Home(tmp_path) as home:
        await home.connect()
        home.client.switch_command(MUTE, trouble == "muted")
        url = f"{radio.url}/{'gone' if trouble == 'failed' else 'a.wav'}"
        ask = home.client.send_voice_assistant_announcement_await_response
        asked = asyncio.create_task(ask(url, 10, start_conversation=True))
        if trouble == "stopped":
            await home.until(lambda: "PLAYBACK" in home.states)
            home.daemon.stop()
        await asked
        await home.until(lambda: "start" in home.told)
        home.send("RUN_START")
        if trouble == "none":
            await home.until(lambda: "audio" in home.told)
            home.daemon.stop()
        await home.until(lambda: "abort" in home.told)
        await asyncio.sleep(0.2)
        assert (home.told.count("start"), "audio" in home.told) == (1, trouble == "none")
        await home.daemon.mute(False)
        await home.start_turn()
        home.answer()
        assert await home.outcome() == "ok"


@on_uvloop
async def test_a_second_client_that_leaves_gives_the_first_its_place_back(tmp_path):
    async with Home(tmp_path) as home:
        await home.connect()
        first = home.client
        await home.start_turn()
        await home.connect()
        await home.client.disconnect()
        home.client = first
        home.answer()
        assert await home.outcome() == "ok"
        await home.start_turn()
        home.answer()
        assert await home.outcome() == "ok"


@on_uvloop
async def test_an_announcement_is_fetched_before_its_turn(tmp_path, radio):
    async with Home(tmp_path) as home:
        await home.connect()
        await home.start_turn()
        paths = [encode(sine(300, 0.2), radio.folder / f"a.{end}") for end in ("wav", "mp3", "aac")]
        for path in paths:
            home.client.media_player_command(
                SPEAKER, media_url=f"{radio.url}/{path.name}", announcement=True
            )
        await home.until(lambda: len(radio.requests) == 4)  # the last by ffmpeg too
        await asyncio.sleep(0.1)
        radio.faults = [400] * 9
        home.answer()
        await home.until(lambda: len(home.outcomes) == 4)
        assert home.outcomes == ["ok"] * 4


@on_uvloop
async def test_ten_minutes_of_cd_quality_are_fetched_whole(radio):
    (radio.folder / "a.wav").write_bytes(wav(np.zeros((600 * 44_100, 2), np.int16), 44_100))
    seconds = sum([sound.seconds async for sound in media.fetch(f"{radio.url}/a.wav")])
    assert seconds == pytest.approx(600)


def test_a_clip_of_ten_minutes_is_not_too_long():
    async def clip():
        for _ in range(600):
            yield Sound(sine(300, 1.0001), 16_000)

    actions = (0.5, lambda d: d.mute(True)), (1, lambda d: d.announce(clip()))
    assert perform(scene(2), beside=timed(*actions)).outcomes == ["ok"]


@on_uvloop
async def test_how_it_listens_is_chosen_and_outlasts_a_restart_but_not_an_edit(tmp_path):
    async with Home(tmp_path) as home:
        await home.connect()
        keys = await keys_of(home)
        home.client.number_command(keys["Alexa sensitivity"], 0.7)
        home.client.select_command(keys["Barge-in"], "wake")
        home.client.text_command(keys["Typed wake word"], " hey  kitchen")
        home.client.number_command(keys["Typed wake word sensitivity"], 0.3)
        await home.client.set_voice_assistant_configuration(["okay_nabu"])
        await home.until(lambda: home.has_saved("nabu"))
    for edits, expected in [
        ((), (0.7, "wake")),
        (("wake.sensitivity.alexa=0.2", "barge_in.mode=level"), (0.2, "level")),
    ]:
        async with Home(tmp_path, *edits) as home:
            await home.connect()
            shown = [home.entities[keys[name]].state for name in ("Alexa sensitivity", "Barge-in")]
            assert (round(shown[0], 2), shown[1]) == expected
            assert home.daemon.report()["wake_words"] == ["okay_nabu", "hey kitchen"]
            in_force = home.daemon.ears._settings
            assert in_force.wake.sensitivity == {"alexa": expected[0], "hey kitchen": 0.3}
            assert in_force.barge_in.mode == expected[1]


@pytest.mark.parametrize("text", ["hi", "/etc/passwd", "good morning"])
@on_uvloop
async def test_a_word_that_will_not_do_is_refused_and_changes_nothing(tmp_path, text):
    async with Home(tmp_path) as home:
        await home.connect()
        key = (await keys_of(home))["Typed wake word"]
        home.client.text_command(key, "hey kitchen")
        home.client.text_command(key, text)
        await home.until(lambda: home.named("command_failed") and home.has_saved("kitchen"))
        await home.client.device_info()
        assert home.entities[key].state == "hey kitchen"
        assert home.daemon.report()["wake_words"] == ["alexa", "hey kitchen"]


def offer(radio, name, digest=None):
    source = stock_micro()["okay_nabu"]
    weights = shutil.copy(source.with_suffix(".tflite"), radio.folder / "luna.tflite").read_bytes()
    described = json.loads(source.read_text()) | {"model": "../../elsewhere.tflite"}
    (radio.folder / "luna.json").write_text(json.dumps(described))
    return VoiceAssistantExternalWakeWord(
        id=name, wake_word="Hello Luna", trained_languages=["en"],
        model_type="micro", model_size=len(weights),
        model_hash=digest or hashlib.sha256(weights).hexdigest(), url=f"{radio.url}/luna.json",
    )  # fmt: skip


@on_uvloop
async def test_an_offered_model_is_fetched_checked_and_kept(tmp_path, radio):
    offers = [offer(radio, "luna"), offer(radio, "forged", "0" * 64), offer(radio, "../luna")]
    async with Home(tmp_path) as home:
        await home.connect()
        listed = await home.client.get_voice_assistant_configuration(5, offers)
        assert [word.id for word in listed.available_wake_words][-2:] == ["luna", "forged"]
        for name, active in ("forged", "alexa"), ("luna", "luna"):
            await home.client.set_voice_assistant_configuration([name])
            reply = await home.client.get_voice_assistant_configuration(5, offers)
            assert reply.active_wake_words == [active]
        assert "wrong SHA-256" in home.values("command_failed", "cause")[0]
        await home.until(lambda: home.has_saved("luna"))
    assert {path.stem for path in tmp_path.glob("wake_words/*")} == {"luna"}
    async with Home(tmp_path) as home:
        assert home.daemon.report()["wake_words"] == ["luna"]
