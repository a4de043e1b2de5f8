import json
import os
import subprocess
import sys
import time
import tomllib
from itertools import islice

import numpy as np
import pytest
import soundfile
import soxr

from tests.stage import SPEECH, clip, find, scene
from voiced import __version__
from voiced.cli.eval import _report
from voiced.errors import VoicedError
from voiced.models import store
from voiced.tools.evaluation import SENSITIVITIES, Results
from voiced.tools.pieces import on_all_cores

DEMO = SPEECH / "demo.flac"


def voiced(*args, **options):
    return subprocess.run(["voiced", *map(str, args)], capture_output=True, text=True, **options)


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_version_and_help():
    assert voiced("--version").stdout == f"voiced {__version__}\n"
    assert "--foreground" in voiced("--help").stdout
    assert "--log-format" in voiced("replay", "--help").stdout


def test_help_and_config_import_nothing_heavy():
    check = "import sys, voiced.cli as c; c.main(['config']); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True).returncode == 0


def test_common_options_work_on_both_sides_of_the_command():
    result = voiced("--set", "audio.channel=1", "config", "--set", "listen.seconds=5")
    printed = tomllib.loads(result.stdout)
    assert (printed["audio"]["channel"], printed["listen"]["seconds"]) == (1, 5)


def test_printed_settings_can_be_read_back(tmp_path):
    printed = voiced("config", "--set", 'audio.device=say "hi"').stdout
    (tmp_path / "c.toml").write_text(printed)
    again = voiced("config", "--config", tmp_path / "c.toml").stdout
    assert tomllib.loads(again) == tomllib.loads(printed)


def test_replay_logs_json_and_saves_sound_and_picture(tmp_path):
    out, plot = tmp_path / "out.wav", tmp_path / "plot.png"
    result = voiced(
        "replay", DEMO, "--echo-db", -6, "--out", out, "--plot", plot, "--log-format=json"
    )
    events = lines(result.stderr)
    assert (events[0]["event"], events[-1]["event"], result.returncode) == ("ready", "bye", 0)
    assert all("t" in event for event in events)
    assert [e["outcome"] for e in events if e["event"] == "turn"] == ["ok", "ok"]
    played, rate = soundfile.read(out)
    at, likeness = find(clip("question"), played)
    assert likeness > 0.9
    assert at / rate > next(e["t"] for e in events if e.get("state") == "PLAYBACK")
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_replay_injects_faults_and_prints_plain_lines():
    result = voiced("replay", DEMO, "--fault", "overflow@0.1+0.4")
    assert "frames_lost count=5 cause=overflow" in result.stderr
    assert not {"\x1b", "\r"} & set(result.stderr)


def test_detect_goes_on_after_a_bad_file():
    result = voiced("detect", "gone.wav", DEMO, "--json")
    assert [(e["file"], e["word"], int(e["t"])) for e in lines(result.stdout)] == [
        (str(DEMO), "alexa", 1),
        (str(DEMO), "alexa", 10),
    ]
    assert result.stderr == "error: cannot read gone.wav: No such file or directory\n"
    assert result.returncode == 1


def test_detect_looks_through_a_folder(tmp_path):
    (tmp_path / "wakes").mkdir()
    (tmp_path / "wakes" / "one.FLAC").write_bytes(DEMO.read_bytes())
    (tmp_path / "wakes" / "._one.FLAC").write_text("what macOS leaves on a stick")
    (tmp_path / "notes.txt").write_text("not sound")
    result = voiced("detect", tmp_path, "--json")
    assert [e["file"] for e in lines(result.stdout)] == [f"{tmp_path}/wakes/one.FLAC"] * 2
    assert result.returncode == 0


def test_detect_scores_every_frame():
    scores = lines(voiced("detect", DEMO, "--scores", "--json").stdout)
    assert [e["t"] for e in scores] == [round(0.08 * n, 2) for n in range(1, 188)]


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["replay", DEMO, "--out", DEMO], "the recording itself"),
        (["replay", DEMO, "--out", "/nowhere/a.wav"], "No such file"),
        (["replay", DEMO, "--echo-db", "nan"], "not between"),
        (["replay", DEMO, "--fault", "fire"], "is not like"),
        (["replay", DEMO, "--set", 'wake.words=["siri"]'], "siri"),
        (["--foreground", "--set", 'wake.words=["siri"]'], "siri"),
        (["config", "--config", "gone.toml"], "gone.toml"),
        (["relpay"], "relpay"),
        (["ctl", "stauts"], "stauts"),
        (["ctl", "volume", "200"], "not from 0 to 100"),
        (["ctl", "volume", "0.5"], "per cent"),
        (["ctl", "volume", "+.1"], "per cent"),
        (["ctl", "music"], "music URL|FILE|NAME"),
        (["ctl", "volume", "1", "2"], "volume [PERCENT|+N|-N]"),
        (["ctl", "play", "http://radio.example/a.mp3"], "voiced ctl music"),
        (["ctl", "play", __file__], "is not audio"),
    ],
)
def test_bad_input_gets_one_line(args, cause):
    result = voiced(*args)
    assert result.returncode in (1, 2)
    assert len(result.stderr.splitlines()) == 1
    assert cause in result.stderr


def test_eval_prints_a_curve_and_says_when_there_is_too_little_audio(tmp_path):
    (tmp_path / "yes").mkdir()
    for name in ("alexa", "lamp"):
        (tmp_path / f"yes/{name}.flac").symlink_to(SPEECH / f"{name}.flac")
    (tmp_path / "yes/notes.txt").touch()
    result = voiced(
        "eval", "--positive", tmp_path / "yes", "--negative", DEMO, "--plot", tmp_path / "c.svg",
        "--noise", SPEECH / "story.flac", "--snr", 40,
    )  # fmt: skip
    assert ["0.5", "50.0%", "2", "480.0"] in [line.split() for line in result.stdout.splitlines()]
    assert "too little audio" in result.stdout
    assert "<svg" in (tmp_path / "c.svg").read_text()


@pytest.mark.parametrize("word", ["computer", "hey_jarvis"])
def test_eval_takes_another_word_than_the_one_that_is_tuned(word, tmp_path):
    (model := tmp_path / "computer.onnx").symlink_to(store.stock("alexa"))
    tuned = ["--set", f'wake.words=["alexa", "{model}"]', "--set", "wake.sensitivity.computer=0.4"]
    result = voiced("eval", "--word", word, "--positive", DEMO, "--negative", DEMO, *tuned)
    assert result.stdout.startswith(f"{word}: ")


def test_eval_recommends_nothing_for_a_model_that_misses_everything():
    results = Results(50, 2.0, dict.fromkeys(SENSITIVITIES, 50))
    assert "Do they say the word" in list(_report("computer", results))[-1]


def test_eval_recommends_a_step_short_of_too_many_false_wakes():
    missed = dict(zip(SENSITIVITIES, range(9, 0, -1), strict=True))
    false = {sensitivity: 5 * (sensitivity > 0.7) for sensitivity in SENSITIVITIES}
    assert Results(50, 2.0, missed, false).recommendation() == 0.6


def test_a_name_that_the_locale_cannot_print_is_escaped(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert r"B\xfcro" in voiced("config", "--set", "audio.device=Büro").stdout


@pytest.mark.parametrize("command", ["config", "doctor"])
@pytest.mark.parametrize(
    "settings",
    [
        ["backend.kind=pipeline", "pipeline.key_file=sk-secret"],
        ["music.stations.news=me:sk-secret@radio.example/news"],
        ["backend.kind=pipeline", "pipeline.key_file=/home/sk-secret"],
        [
            "backend.kind=command",
            'backend.command=["curl", "-H", "Authorization: Bearer sk-secret"]',
        ],
        ["backend.kind=command", 'backend.command=["curl --oauth2-bearer sk-secret http://a/b"]'],
        ["backend.kind=pipeline", 'pipeline.command=["KEY=sk-secret", "ask", "-psk-secret"]'],
    ],
)
def test_what_goes_into_a_bug_report_holds_no_secret(command, settings):
    servers = ["pipeline.stt=unix:///none", "pipeline.tts=unix:///none", "audio.device=none"]
    result = voiced(command, *(f"--set={setting}" for setting in settings + servers))
    assert "backend" in result.stdout.replace(" ", "")
    assert "sk-secret" not in result.stdout + result.stderr


@pytest.mark.parametrize(("name", "rate"), [("long.flac", 16_000), ("long.wav", 44_100)])
def test_a_long_file_is_shared_out_and_no_word_is_lost_or_doubled_at_a_cut(tmp_path, name, rate):
    times = [5, 239.6, 479.1, 484, 699.3]
    audio = soxr.resample(scene(700, *((at, "alexa") for at in times)), 16_000, rate)
    soundfile.write(path := tmp_path / name, np.stack([audio / 99, audio], axis=1), rate)
    found = lines(voiced("detect", path, DEMO, "--json").stdout)
    assert [e["t"] for e in found[:-2]] == pytest.approx([at + 0.85 for at in times], abs=0.15)
    assert [e["file"] for e in found[-3:]] == [str(path), str(DEMO), str(DEMO)]


def test_work_is_spread_over_the_cores_in_order_and_an_error_comes_back():
    def work(job):
        time.sleep(0.05)
        if job == 8:
            raise VoicedError("cause", "fix")
        return job, os.getpid()

    results = on_all_cores(work, range(9))
    jobs, workers = zip(*islice(results, 8), strict=True)
    assert (jobs, len(set(workers)) > 1) == (tuple(range(8)), len(os.sched_getaffinity(0)) > 1)
    with pytest.raises(VoicedError, match="cause: fix"):
        next(results)


def test_ctl_imports_nothing_slow():
    slow = "{'argparse', 'typing', 'structlog', 'asyncio'} & {*sys.modules}"
    script = "import sys, voiced.cli as c, voiced.service.client as s; s.ask = print"
    script += f"; c.main(['ctl', 'stop']); print({slow})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "stop\nset()\n"


def test_the_demo_is_told_as_a_conversation():
    told = voiced("replay", DEMO, "--log-format=conversation").stderr
    assert told.count("you: alexa\n") == told.count("voiced: (plays that back)") == 2
