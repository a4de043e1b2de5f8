import asyncio
import json
import re
import socket
from pathlib import Path
from unittest.mock import Mock

import pytest

from tests.kitchen import Kitchen, typed_pipeline
from tests.servers import RUBBISH, Servers, on_uvloop
from tests.stage import clip, settings
from voiced.audio.frames import Sound, to_pcm16
from voiced.backends.pipeline import Pipeline
from voiced.backends.protocol import BackendError, FollowUp, Request, Transcript, Unfit
from voiced.errors import VoicedError
from voiced.tasks import local_time

EXAMPLES = Path(__file__).parents[2] / "examples"


def pipeline(servers, *more, emit=print):
    return Pipeline(settings(*servers.settings, "backend.timeout=1", *more), emit)


def spoken_request():
    request = Request()
    request.add(clip("question"))
    request.end()
    return request


async def converse(backend):
    return [event async for event in backend.converse(spoken_request())]


def seconds(events):
    return sum(event.seconds for event in events if isinstance(event, Sound))


@on_uvloop
async def test_it_streams_in_both_directions():
    async with Servers(reply=["**It is** noon.", ..., " More?"]) as servers:
        request = Request()
        events = pipeline(servers).converse(request)
        request.add(clip("question"))
        assert await anext(e async for e in events if isinstance(e, Transcript)) == Transcript(
            "What", False
        )
        request.end()
        assert (await anext(e async for e in events if isinstance(e, Sound))).rate == 22_050
        assert servers.spoken == ["It is noon."]
        servers.may_go_on.set()
        assert [event async for event in events][-1] == FollowUp()
        assert servers.spoken == ["It is noon.", "More?"]


@on_uvloop
async def test_history_is_kept_and_expires(monkeypatch):
    async with Servers() as servers:
        backend = pipeline(servers)
        assert FollowUp() not in await converse(backend)
        await converse(backend)
        monkeypatch.setattr("voiced.backends.pipeline._HISTORY_SECONDS", -1)
        await converse(backend)
    roles = [" ".join(message["role"] for message in chat) for chat in servers.chats]
    assert roles == ["system user", "system user assistant user", "system user"]
    assert servers.chats[1][2]["content"] == "It is noon. Anything else"


@pytest.mark.parametrize(
    "heard", [" ", "[BLANK_AUDIO]", " (wind blows) [Music]", "*coughs*", "♪ ..."]
)
@on_uvloop
async def test_silence_never_reaches_the_responder(heard):
    async with Servers(heard=heard) as servers:
        assert seconds(await converse(pipeline(servers))) == 0
        assert servers.chats == []


@on_uvloop
async def test_a_program_gets_the_transcript_as_plain_text():
    async with Servers(heard="$(date); echo 'é'") as servers:
        await converse(pipeline(servers, 'pipeline.command=["cat"]'))
        assert servers.spoken == ["$(date); echo 'é'"]


@pytest.mark.parametrize("fault", ["die", *RUBBISH])
@on_uvloop
async def test_each_segment_is_retried_and_nothing_is_repeated(fault, events, emit):
    async with Servers() as servers:
        servers.faults |= {"stt": [fault], "tts": [None, fault]}
        assert seconds(await converse(pipeline(servers, emit=emit))) == pytest.approx(0.6)
    assert servers.audio == [to_pcm16(clip("question"))] * 2
    assert (len(servers.chats), servers.spoken) == (1, ["It is noon.", "Anything else"])
    assert [entry["stage"] for entry in events] == ["transcribe", "synthesize"]


@pytest.mark.parametrize(
    ("service", "fault", "message"),
    [
        ("stt", "die", "transcribe: .* hung up"),
        ("stt", "stall", "transcribe: .* does not answer.*backend.timeout"),
        ("tts", "text", "synthesize: .* not Wyoming"),
        ("chat", "die", "respond: .* before the reply was complete"),
        ("chat", "text", "respond: .* not a chat reply"),
        ("chat", 500, "respond: .* HTTP 500"),
        ("chat", 307, "respond: .* HTTP 307"),
    ],
)
@on_uvloop
async def test_a_lasting_failure_names_its_stage_and_the_next_turn_works(service, fault, message):
    async with Servers() as servers:
        backend, servers.faults[service] = pipeline(servers), [fault] * 9
        with pytest.raises(BackendError, match=message):
            await converse(backend)
        assert len(servers.faults[service]) >= (8 if service == "chat" else 6)
        servers.faults[service].clear()
        assert seconds(await converse(backend))


@pytest.mark.parametrize("address", ["stt=tcp://", "tts=tcp://", "chat_url=http://"])
@on_uvloop
async def test_a_server_that_refuses(address):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        async with Servers() as servers:
            assert "test-stt answers" in await pipeline(servers).check()
            backend = pipeline(servers, f"pipeline.{address}127.0.0.1:{closed.getsockname()[1]}")
            with pytest.raises(BackendError, match="Connection refused"):
                await converse(backend)
            with pytest.raises(VoicedError, match="Connection refused"):
                await backend.check()


@on_uvloop
async def test_a_check_names_every_server_that_is_down():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = f"127.0.0.1:{closed.getsockname()[1]}"
        addresses = [
            f"pipeline.{to}{down}" for to in ("stt=tcp://", "tts=tcp://", "chat_url=http://")
        ]
        async with Servers() as servers:
            with pytest.raises(VoicedError, match=r"^transcribe: .*; respond: .*; \w+: .*refused"):
                await pipeline(servers, *addresses).check()


@pytest.mark.parametrize("source", ["file", "credential", "environment"])
@on_uvloop
async def test_the_key_goes_to_the_server_and_nowhere_else(source, tmp_path, monkeypatch):
    (file := tmp_path / "voiced-chat-key").write_text("\ufeffsk-secret\r\n")
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:9")
    if source == "credential":
        monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    if source == "environment":
        monkeypatch.setenv("VOICED_CHAT_KEY", "sk-secret")
    async with Servers() as servers:
        servers.faults["chat"] = [401]
        with pytest.raises(BackendError, match="check the key") as failure:
            await converse(pipeline(servers, *[f"pipeline.key_file={file}"] * (source == "file")))
    assert servers.headers[0]["Authorization"] == "Bearer sk-secret"
    assert "sk-secret" not in f"{failure.value} {failure.value.detail}"


@pytest.mark.parametrize("setting", ["chat_url=http://me:sk-secret@host/v1", "key_file=sk-secret"])
def test_a_key_in_the_wrong_place_is_refused_and_not_repeated(setting):
    with pytest.raises(VoicedError, match=setting.partition("=")[0]) as failure:
        Pipeline(settings(f"pipeline.{setting}"), print)
    assert "sk-secret" not in str(failure.value)


@on_uvloop
async def test_cancelling_leaves_no_task_behind():
    async with Servers(reply=["One.", ...]) as servers:
        before = len(asyncio.all_tasks())
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(converse(pipeline(servers)), 0.5)
        await asyncio.sleep(0.2)
        assert len(asyncio.all_tasks()) == before


@on_uvloop
async def test_what_a_server_says_in_an_error_is_valid_text():
    async with Servers() as servers:
        servers.faults["tts"] = ["surrogate"] * 9
        with pytest.raises(BackendError) as failure:
            await converse(pipeline(servers))
    assert failure.value.detail == "caf?"


@on_uvloop
async def test_a_synthesis_rate_that_is_no_number_is_refused():
    async def serve(reader, writer):
        await reader.readline()
        writer.write(RUBBISH["infinite"])
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server, Servers() as servers:
        address = f"pipeline.tts=tcp://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        with pytest.raises(BackendError, match=r"synthesize: .* not Wyoming"):
            await converse(pipeline(servers, address))


@pytest.mark.parametrize("part", ["wyoming.to_pcm16", "chat.Chat._choice_in"])
@pytest.mark.parametrize("bug", [TypeError, ValueError])
@on_uvloop
async def test_a_bug_of_ours_is_not_blamed_on_the_server(part, bug, monkeypatch):
    monkeypatch.setattr(f"voiced.backends.pipeline.{part}", Mock(side_effect=bug("ours")))
    async with Servers() as servers:
        with pytest.raises(bug, match="ours"):
            await converse(pipeline(servers))


@on_uvloop
async def test_a_slow_transcriber_is_not_asked_twice():
    async with Servers() as servers:
        servers.delay = 0.8
        assert seconds(await converse(pipeline(servers)))
    assert len(servers.audio) == 1


@on_uvloop
async def test_the_chat_model_is_told_the_time_and_nothing_that_a_skill_dealt_with():
    async with Servers(heard="What time is it?") as servers:
        await (backend := pipeline(servers)).serve(Kitchen(backend))
        await converse(backend)
        servers.heard = "And in Tokyo?"
        await converse(backend)
    ((system, question),) = servers.chats
    assert "You cannot act" in system["content"]
    assert f"{local_time():%B %Y, %H}" in system["content"]
    assert question["content"] == "And in Tokyo?"


def delta(**fields):
    return {"delta": fields}


@pytest.mark.parametrize(
    "reply",
    [
        [delta(content=[{"type": "thinking", "text": "Hm."}, {"type": "text", "text": "No."}])],
        [delta(content=None, refusal="No.")],
        [delta(content=[{"type": "refusal", "refusal": "No."}])],
        [delta(reasoning_content="Hm."), "No.", {"finish_reason": "length"}],
        ["Hm. Well. ", "</th", "ink>", "No."],
    ],
)
@on_uvloop
async def test_only_the_answer_is_spoken(reply):
    async with Servers(reply) as servers:
        await converse(pipeline(servers))
    assert servers.spoken == ["No."]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ([delta(reasoning_content="Hm."), {"finish_reason": "length"}], "tokens on reasoning"),
        ([delta(reasoning="Hm.")], "tokens on reasoning"),
        ([{"finish_reason": "content_filter"}], "filtered"),
    ],
)
@on_uvloop
async def test_a_reply_with_no_answer_names_the_cause(reply, cause):
    async with Servers(reply) as servers:
        with pytest.raises(BackendError, match=cause):
            await converse(pipeline(servers))


SCRIPT = """read -r text
case $text in
    *cat*) echo "$VOICED_WAKE_WORD" > told; echo "$VOICED_HISTORY" >> told; echo Fed. ;;
    *) exit 204 ;;
esac"""


@on_uvloop
async def test_a_script_comes_first_and_what_it_declines_goes_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with Servers(reply=["Sunny."]) as servers:
        backend = pipeline(servers, f"pipeline.command={json.dumps(['sh', '-c', SCRIPT])}")
        kitchen, answers = Kitchen(backend), []
        for servers.heard in "Set a timer for 1 minute", "Weather?", "Set a cat timer for 1 minute":
            answers.append(await kitchen.hear(clip("yes"), "hey kitchen"))
    assert answers == ["Timer set for 1 minute.", "Sunny.", "Fed."]
    word, history = (tmp_path / "told").read_text().splitlines()
    assert word == "hey kitchen"
    assert json.loads(history)[2:] == [
        {"role": "user", "content": "Weather?"},
        {"role": "assistant", "content": "Sunny."},
    ]


def test_a_script_sends_nothing_to_a_chat_server_that_was_not_named():
    assert settings('pipeline.command=["cat"]').pipeline.chat_url == "none"


@pytest.mark.parametrize(
    ("text", "answer"),
    [("Flip a coin.", "Heads.|Tails."), ("Flipper coin.", "Heads.|Tails."), ("Hello", "Sorry")],
)
@on_uvloop
async def test_the_example_script(text, answer):
    kitchen = Kitchen(typed_pipeline(f'pipeline.command=["{EXAMPLES}/skill.py"]'))
    assert re.match(answer, await kitchen.ask(text))


@on_uvloop
async def test_a_check_gives_each_fault_its_own_fix(tmp_path):
    async with Servers() as servers:
        servers.models = {"data": [{"id": "llama3.2:latest", "owned_by": "library"}]}
        servers.programs = {
            "models": [{"name": "m", "languages": ["de"]}],
            "voices": [{"name": "eva"}],
        }
        right = "pipeline.model=llama3.2", "pipeline.language=de-AT", "pipeline.voice=eva"
        assert "skills understand de" in await pipeline(servers, *right).check()
        script = f'pipeline.command=["sh", "{tmp_path}/gone.sh"]'
        with pytest.raises(Unfit) as unfit:
            await pipeline(servers, "pipeline.language=fr", "pipeline.voice=eve", script).check()
    expected = [
        "lacks the language 'fr': .*pipeline.language .*: de",
        "gone.sh', which is missing: put it there",
        "lists no model 'default': .*pipeline.model .*: llama3.2",
        "lacks the voice 'eve': .*pipeline.voice .*: eva",
    ]
    for fault, pattern in zip(unfit.value.faults, expected, strict=True):
        assert re.search(pattern, str(fault))


@pytest.mark.parametrize("listed", [None, []])
@on_uvloop
async def test_a_check_finds_a_server_with_no_model_and_one_with_no_such_language(listed):
    async with Servers() as servers:
        servers.models = {"data": listed}
        servers.programs = {"voices": [{"name": "amy", "languages": ["en_US"]}]}
        with pytest.raises(Unfit, match=r"lists no model .*synthesize: .* the language 'de'"):
            await pipeline(servers, "pipeline.language=de").check()
