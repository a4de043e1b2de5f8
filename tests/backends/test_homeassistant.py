"""The satellite against aioesphomeapi, the client that Home Assistant uses."""

import asyncio
import base64
import random
import stat
import subprocess
import sys

import pytest
from aioesphomeapi import (
    InvalidEncryptionKeyAPIError,
    RequiresEncryptionAPIError,
    VoiceAssistantTimerEventType,
)
from aioesphomeapi import api_pb2 as api
from noise.connection import NoiseConnection

from tests.home import KEY, Home, media_server
from tests.servers import on_uvloop
from tests.stage import sine, sounds
from voiced.backends.homeassistant import media
from voiced.backends.homeassistant.identity import load_identity
from voiced.backends.homeassistant.wire import Refused, Wire
from voiced.backends.protocol import BackendError


@on_uvloop
async def test_a_turn_a_follow_up_and_an_announcement_that_waits(tmp_path):
    async with Home(tmp_path) as home:
        await home.connect()
        assert (await home.client.device_info()).suggested_area == "Hall"
        await home.start_turn()
        home.answer(continue_conversation="1")
        assert await home.outcome() == "ok"
        await home.until(lambda: home.told.count("start") == 2)
        assert "finished" in home.told
        announce = home.client.send_voice_assistant_announcement_await_response
        announced = asyncio.create_task(announce(f"{home.url}/MP3", 10, "", f"{home.url}/FLAC"))
        await asyncio.sleep(0.1)
        home.answer()
        assert (await announced).success
        assert home.values("turn", "trigger") == ["manual", "follow_up", "announcement"]


@on_uvloop
async def test_the_room_that_loses_goes_quiet(tmp_path):
    async with Home(tmp_path) as home:
        await home.connect()
        await home.start_turn()
        home.send("RUN_START")
        home.send("ERROR", code="duplicate_wake_up_detected", message="")
        assert await home.outcome() == "empty"
        assert home.named("backend_failed") == []


@pytest.mark.parametrize("seen_start", [True, False])
@on_uvloop
async def test_a_cancelled_runs_late_events_never_touch_the_next_turn(tmp_path, seen_start):
    async with Home(tmp_path) as home:
        await home.connect()
        await home.start_turn()
        if seen_start:
            home.send("RUN_START")
            await home.client.device_info()
        # Home Assistant is busy: it sends these before it reads the abort.
        session, unread = home.daemon.backend._assist.session, []
        session._write = unread.append
        home.daemon.stop()
        assert await home.outcome() == "stopped"
        home.daemon.wake()
        await home.until(lambda: home.daemon.hub.status.state == "RECORDING")
        if not seen_start:
            home.send("RUN_START")
        home.send("ERROR", code="stale", message="")
        home.send("RUN_END")
        del session._write
        session._write(b"".join(unread))
        await home.until(lambda: "abort" in home.told and home.told.count("start") == 2)
        home.answer()
        assert await home.outcome() == "ok"


@on_uvloop
async def test_it_says_when_home_assistant_is_away_and_recovers(tmp_path):
    async with Home(tmp_path) as home:
        home.daemon.wake()
        assert await home.outcome() == "error"
        assert "Home Assistant is not connected" in home.daemon.report()["summary"]
        await home.connect()
        await home.start_turn()
        await home.client.disconnect(force=True)
        assert await home.outcome() == "error"
        await home.connect()
        assert home.daemon.report()["problems"] == {}
        await home.start_turn()
        home.answer()
        assert await home.outcome() == "ok"


@on_uvloop
async def test_changes_made_in_home_assistant_outlast_a_restart(tmp_path):
    async with Home(tmp_path) as home:
        await home.connect()
        home.client.switch_command(1, True)
        home.client.media_player_command(2, volume=0.5)
        await home.client.set_voice_assistant_configuration(["hey_jarvis", "unknown"])
        assert (await home.client.get_voice_assistant_configuration(5)).active_wake_words == [
            "hey_jarvis"
        ]
        await home.until(lambda: home.has_saved("jarvis"))
    async with Home(tmp_path) as home:
        await home.connect()
        assert (home.entities[1].state, home.entities[2].volume) == (True, 0.5)
        assert home.daemon.report()["wake_words"] == ["hey_jarvis"]
        await home.daemon.mute(False)
        await home.until(lambda: not home.entities[1].state)
        finished = VoiceAssistantTimerEventType.VOICE_ASSISTANT_TIMER_FINISHED
        home.client.send_voice_assistant_timer_event(finished, "id", None, 1, 0, False)
        await home.until(lambda: home.daemon.hub.status.state == "PLAYBACK")


@on_uvloop
async def test_strangers_are_dropped_and_disturb_nothing(tmp_path):
    async with Home(tmp_path) as home:
        with pytest.raises(InvalidEncryptionKeyAPIError):
            await home.connect(base64.b64encode(bytes(32)).decode())
        with pytest.raises(RequiresEncryptionAPIError):
            await home.connect(None)
        await home.connect()
        await home.start_turn()
        strangers = []
        for greeting in [b"\x01\xff\xff", b"\x01\x00\x09half", *[b""] * 100]:
            reader, writer = await asyncio.open_connection("127.0.0.1", home.port)
            writer.write(greeting)
            home.callback(writer.close)
            strangers.append(reader.read())
        home.answer()
        assert await home.outcome() == "ok"
        await home.connect(subscribe=False)
        await asyncio.wait_for(asyncio.gather(*strangers, return_exceptions=True), 10)
        assert len(home.named("backend_ready")) == len(home.named("backend_waiting")) == 1


def frame(body):
    return b"\x01" + len(body).to_bytes(2) + body


def greeted_wire():
    """A wire that has shaken hands, its client, and the bytes that the client sent."""
    client = NoiseConnection.from_name(b"Noise_NNpsk0_25519_ChaChaPoly_SHA256")
    client.set_as_initiator()
    client.set_psks(bytes(32))
    client.set_prologue(b"NoiseAPIInit\0\0")
    client.start_handshake()
    wire, greeting = Wire(bytes(32), "n", "m"), frame(b"") + frame(b"\0" + client.write_message())
    client.read_message(list(wire.receive(greeting))[1][4:])
    return wire, client, greeting


def test_fuzzed_framing_is_refused_or_waits_and_never_yields_a_message():
    _, client, greeting = greeted_wire()
    recording = greeting + frame(client.encrypt(b"\0\x07\0\0"))
    for seed in range(3000):
        rng, data, wire = random.Random(seed), bytearray(recording), Wire(bytes(32), "n", "m")
        for _ in range(seed % 4):
            at = rng.randrange(len(data))
            data[at : at + rng.randrange(3)] = rng.randbytes(rng.choice([0, 1, 2, 900]))
        step = rng.choice([1, 7, 5000])
        try:
            for at in range(0, len(data), step):
                assert all(isinstance(item, bytes) for item in wire.receive(data[at : at + step]))
                assert len(wire._buffer) < 520
        except Refused:
            pass
        assert not wire.trusted


def test_fuzzed_messages_from_a_peer_with_the_key_raise_only_refusals():
    wire, client, _ = greeted_wire()
    rng, decoded = random.Random(0), 0
    assert list(wire.receive(frame(client.encrypt(b"\0\x07\0\0")))) == [api.PingRequest()]
    for _ in range(3000):
        plain = (rng.randrange(200).to_bytes(2) + rng.randbytes(12))[: rng.randrange(15)]
        try:
            decoded += len(list(wire.receive(frame(client.encrypt(plain)))))
        except Refused:
            continue
    assert decoded > 100


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("file:///etc/passwd", "only http and https"),
        ("{}/file", "download failed"),
        ("{}/huge", "not playable"),
        ("{}/page", "not playable"),
        ("{}/slow", "not playable"),
        ("{}/a/b?token=secret", "HTTP 404$"),
    ],
)
@on_uvloop
async def test_bad_media_is_refused(url, message):
    async with media_server() as base:
        with pytest.raises(BackendError, match=message):
            await anext(media.fetch(url.format(base)))


@on_uvloop
async def test_media_is_kept_within_full_scale():
    async with media_server() as base:
        (sound,) = [sound async for sound in media.fetch(f"{base}/wild")]
    assert sound.samples.tolist() == [1, 0, -1, 0.5]


def test_the_identity_is_private_and_lasts(tmp_path):
    path = tmp_path / "homeassistant.json"
    assert load_identity(path, None) == load_identity(path, None)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    path.write_text(f'{{"format":1,"key":"{KEY}","mac":"02aabbccddee"}}')
    assert load_identity(path, None).node == "voiced-ccddee"


def test_the_key_is_hidden_and_other_back_ends_import_none_of_this():
    printed = subprocess.check_output(["voiced", "config", f"--set=homeassistant.key={KEY}"])
    assert KEY.encode() not in printed
    loaded = "{'aioesphomeapi', 'zeroconf'} & {*sys.modules}"
    check = f"import sys, voiced.daemon.live; sys.exit(bool({loaded}))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@on_uvloop
async def test_an_announcement_goes_with_the_connection_that_asked_for_it(tmp_path):
    async with Home(tmp_path) as home:
        await home.connect()
        await home.start_turn()
        home.client.media_player_command(2, media_url=f"{home.url}/WAV", announcement=True)
        await home.client.device_info()
        await home.client.disconnect(force=True)
        assert await home.outcome() == "error"
        await home.daemon.announce(sounds(sine(300, 0.1)))
        assert home.values("turn", "trigger") == ["manual", "announcement"]
