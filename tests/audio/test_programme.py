"""Real ffmpeg against a real web server."""

import asyncio
import os
from contextlib import aclosing

import numpy as np
import pytest

from tests.radio import encode, tune
from tests.stage import in_virtual_time, noise, pitch, sine
from voiced.audio import ffmpeg
from voiced.audio.ffmpeg import RATE, Track, Unplayable
from voiced.audio.programme import programme
from voiced.errors import VoicedError
from voiced.tasks import now


def played(track):
    """All its audio, and why it ended early."""

    async def play():
        pieces = [np.zeros((0, 2))]
        try:
            async for sound in programme(Track.at(track) if isinstance(track, str) else track):
                pieces.append(sound.samples)
        except Unplayable as error:
            return np.concatenate(pieces), str(error)
        return np.concatenate(pieces), None

    return in_virtual_time(play())


def seconds_of(audio):
    """Which of the tune's seconds it holds, in order."""
    middles = range(RATE // 3, len(audio) - RATE // 3, RATE)
    return [round((pitch(audio[at:][: RATE // 3, 0], RATE) - 300) / 20) for at in middles]


@pytest.mark.parametrize("name", ["a.mp3", "a.aac", "a.m4a", "a.flac", "a.ogg", "a.opus", "a.m3u8"])
def test_each_format_plays_in_stereo(radio, name):
    path = encode(np.stack([sine(400, 5), sine(700, 5)], axis=1), radio.folder / name)
    for track in [f"{radio.url}/{name}", *[Track.of(path)] * (name != "a.m3u8")]:
        audio, error = played(track)
        assert (len(audio) / RATE, error) == (pytest.approx(5, abs=0.2), None)
        assert [pitch(side, RATE) for side in audio.T] == pytest.approx([400, 700], abs=2)


@pytest.mark.parametrize(
    "text",
    [
        "#EXTM3U\n#EXTINF:2,One\n{0}/gone.mp3\n{0}/a.mp3\n\nb.mp3\n",
        "\ufeff{0}/a.mp3\r\n{0}/b.mp3",
        "[playlist]\r\nFile1={0}/a.mp3\r\nTitle1=Caf\xe9\r\nfile2 = {0}/inner\r\n",
    ],
)
def test_a_playlist_is_known_by_its_content_and_played_in_order(radio, text):
    encode(tune(4)[:32_000], radio.folder / "a.mp3")
    encode(tune(4)[32_000:], radio.folder / "b.mp3")
    (radio.folder / "inner").write_text("b.mp3")
    (radio.folder / "list").write_text(text.format(radio.url))
    audio, error = played(f"{radio.url}/list?id=7")
    assert (seconds_of(audio), error) == ([0, 1, 2, 3], None)


LURES = [
    "{0}",
    "file://{0}",
    "#EXTM3U\nconcat:{0}|{0}",
    "[playlist]\nFile1=file:{0}",
    "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nfile://{0}\n#EXT-X-ENDLIST\n",
    "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\ncrypto+file://{0}\n#EXT-X-ENDLIST\n",
    "ffconcat version 1.0\nfile private.mp3\n",
    "list.m3u8",
]


@pytest.mark.parametrize("text", LURES)
def test_no_playlist_leads_to_a_local_file(radio, tmp_path_factory, text):
    private = encode(tune(2), tmp_path_factory.mktemp("home") / "private.mp3")
    for folder in radio.folder, private.parent:
        (folder / "list.m3u8").write_text(text.format(private))
    for track in f"{radio.url}/list.m3u8", Track.of(private.with_name("list.m3u8")):
        audio, error = played(track)
        assert (len(audio), bool(error)) == (0, True)


def test_no_url_leads_to_another_protocol(radio):
    path = encode(tune(2), radio.folder / "a.mp3")
    for url in f"file://{path}", f"concat:{path}", "ftp://127.0.0.1/a", f"{radio.url}/\r\nHost: x":
        with pytest.raises(Unplayable, match="only http and https"):
            Track.at(url)
    radio.faults = [f"file://{path}"] * 2
    assert len(played(f"{radio.url}/a.mp3")[0]) == 0


@pytest.mark.parametrize("name", ["a.mp3", "a.flac", "a.opus", "a.ogg"])
def test_a_dropped_file_goes_on_from_where_it_was(radio, name):
    encode(tune(16), radio.folder / name)
    radio.faults = ["drop", 503]
    audio, error = played(f"{radio.url}/{name}")
    assert (seconds_of(audio), error) == (list(range(16)), None)


@pytest.mark.parametrize("name", ["a.mp3", "a.aac"])
def test_radio_that_is_joined_in_mid_frame_begins_without_waiting_for_more(radio, name):
    async def first_piece():
        async with aclosing(programme(Track.at(f"{radio.url}/live"))) as sounds:
            return await anext(sounds)

    whole = encode(noise(20, 0.1), radio.folder / name, "-b:a", "64k").read_bytes()
    (radio.folder / "live").write_bytes(whole[5001:125_000])
    radio.is_live, radio.faults = True, ["stall"]
    assert in_virtual_time(first_piece()).seconds == 0.5


def test_what_a_server_or_a_disk_cannot_give_is_named(radio):
    encode(noise(60, 0.1), radio.folder / "a.m4a", "-b:a", "96k")
    assert "cannot seek" in played(f"{radio.url}/a.m4a")[1]
    assert "https" in played(f"{radio.url}/a.m4a".replace("http", "https"))[1]
    assert "by its URL" in played(Track.of(encode(tune(3), radio.folder / "a.m3u8")))[1]


def test_a_large_tag_does_not_hide_a_song(radio):
    encode(tune(3), radio.folder / "song", "-f", "mp3", "-metadata", f"comment={'x' * 99_999}")
    assert seconds_of(played(f"{radio.url}/song")[0]) == [0, 1, 2]


def test_dropped_radio_is_joined_again_until_it_stays_away(radio):
    encode(tune(3), radio.folder / "a.mp3")
    radio.is_live, radio.faults = True, [None, 503, None, *[404] * 99]
    audio, error = played(f"{radio.url}/a.mp3")
    assert (seconds_of(audio), error) == ([0, 1, 2] * 2, "its server answered HTTP 404")
    assert 8 < len(radio.requests) < 15


def test_radio_that_was_held_up_for_long_is_joined_anew(radio):
    async def play():
        sounds, began = programme(Track.at(f"{radio.url}/a.mp3")), now()
        for hold in 59, 61, 0:
            await anext(sounds)
            counts.append(len(radio.requests))
            await asyncio.sleep(hold)
        await sounds.aclose()
        return now() - began

    encode(tune(9), radio.folder / "a.mp3")
    radio.is_live, counts = True, []
    assert (in_virtual_time(play()), counts) == (120, [1, 1, 2])


@pytest.mark.parametrize(("fault", "cause"), [("stall", "no audio"), ("noise", "not playable")])
def test_a_stalled_or_endless_answer_is_given_up(radio, monkeypatch, fault, cause):
    monkeypatch.setattr(ffmpeg, "_PATIENCE", 2)
    (radio.folder / "a").write_bytes(b"\0\0")
    radio.is_live, radio.faults = True, [fault] * 2
    assert cause in played(f"{radio.url}/a")[1]


def test_a_password_reaches_the_server_and_nothing_else(radio):
    (radio.folder / "page").write_text("<html>\n<a>hello</a>")
    for url in f"{radio.url}/gone?token=secret", f"{radio.url}/page", "http://127.0.0.1:1/secret":
        track = Track.at(url.replace("//", "//me:secret@"))
        assert "secret" not in f"{track.name} {played(track)[1]}"
    assert {Track.at(f"http://me:{secret}@host/a").name for secret in ("1/b", "a@b/c")} == {
        "a stream"
    }


def test_a_file_that_only_its_owner_may_open_plays_through_its_descriptor(tmp_path, monkeypatch):
    track = Track.of(encode(tune(2), tmp_path / "a.flac"))
    access = os.access
    monkeypatch.setattr(
        os, "access", lambda p, *a, **k: "/proc" not in str(p) and access(p, *a, **k)
    )
    assert [seconds_of(played(track)[0]) for _ in range(2)] == [[0, 1]] * 2


def test_without_ffmpeg_it_says_so(radio, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    with pytest.raises(VoicedError, match="sudo apt install ffmpeg"):
        played(radio.url)
