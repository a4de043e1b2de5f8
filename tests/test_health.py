import numpy as np
import pytest

from tests.stage import clip, noise
from voiced.audio import alsa
from voiced.audio.frames import Framer, rms
from voiced.audio.health import MicrophoneHealth
from voiced.doctor.sound import check_mixer


def zeros(seconds):
    return noise(seconds, 0)


@pytest.mark.parametrize(
    ("parts", "reports"),
    [
        ([zeros(60)], ["microphone_silent"]),
        ([noise(5), clip("lamp"), zeros(60), noise(1)], ["microphone_silent", "microphone_ok"]),
        ([zeros(3), clip("story"), zeros(600), clip("lamp"), zeros(600)], []),
        ([noise(5), zeros(5), noise(5)], []),
        ([(clip("story") * 30).clip(-1, 1)] * 2, ["microphone_clipping"]),
        ([clip("story") * 2, noise(0.1, 1).clip(-1, 1)], []),
    ],
    ids=["muted at start", "muted later", "noise gate", "a short gap", "clipping", "a bang"],
)
def test_what_is_reported(events, parts, reports):
    health = MicrophoneHealth()
    for frame in Framer().push(np.concatenate(parts)):
        health.check(frame, rms(frame))
    assert [entry["event"] for entry in events] == reports
    assert all(entry["fix"] for entry in events if entry["level"] == "warning")


def test_the_process_that_holds_a_card_is_named(tmp_path, monkeypatch):
    for name, text in {
        "asound/cards": " 2 [USB            ]: USB-Audio - Jabra SPEAK 410 USB\n    at usb-1.3\n",
        "asound/card2/pcm0c/info": "card: 2\nid: USB Audio\nname: USB Audio\nsubname: x\n",
        "asound/card2/pcm0c/sub0/status": "state: RUNNING\nowner_pid   : 915\n",
        "asound/card2/pcm0p/sub0/status": "closed\n",
        "asound/card3/pcm0c/sub0/status": "closed\n",
        "915/status": "Name:\tdata-loop.0\nTgid:\t900\n",
        "900/comm": "pipewire\n",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(alsa, "PROC", tmp_path)
    (holder,) = alsa.holders()
    assert str(holder) == "Jabra SPEAK 410 USB: USB Audio (hw:2,0) is held by pipewire (pid 900)"
    assert holder.has_speaker


AMIXER = """\
Simple mixer control 'PCM',0
  Capabilities: pvolume pswitch pswitch-joined
  Playback channels: Front Left - Front Right
  Limits: Playback 0 - 11
  Mono:
  Front Left: Playback 1 [9%] [-36.00dB] [on]
  Front Right: Playback 1 [9%] [-36.00dB] [on]
Simple mixer control 'Mic',0
  Capabilities: pvolume cvolume pswitch cswitch
  Limits: Playback 0 - 31 Capture 0 - 7
  Mono: Playback 0 [0%] [-23.00dB] [off] Capture 7 [100%] [9.00dB] [off]
Simple mixer control 'Auto Gain Control',0
  Capabilities: pswitch pswitch-joined
  Mono: Playback [off]
"""


def test_muted_and_low_mixer_controls_get_a_fix(monkeypatch):
    monkeypatch.setattr(alsa, "mixer", lambda card: alsa.parse_mixer(AMIXER))
    low, muted = check_mixer("Jabra: USB Audio (hw:2,0)")
    assert (low.verdict, low.text) == ("FAIL", "PCM Playback is low, at 9%")
    assert (muted.verdict, muted.text) == ("FAIL", "Mic Capture is muted")
    assert muted.fix.startswith("amixer -M -c 2 sset 'Mic' 80% cap")
