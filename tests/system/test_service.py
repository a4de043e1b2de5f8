"""The unit as shipped, under a real systemd."""

import re
import subprocess
import time

import pytest

from tests.process import speech, until
from tests.room import DEVICE
from tests.stage import pitch
from tests.system.box import ROOT


def test_the_unit_is_valid_and_hardened(pi):
    pi.run("systemd-analyze verify --recursive-errors=no /etc/systemd/system/voiced.service")
    security = ["systemd-analyze", "security", "--offline=true", "--threshold=25"]
    subprocess.run([*security, ROOT / "systemd/voiced.service"], check=True)
    assert pi.out(f"ps -o user=,supgrp= -p {pi.show('MainPID')}").split()[0] == "voiced"


def test_it_notifies_and_logs_a_turn_with_searchable_fields(pi, room):
    assert (pi.show("ActiveState"), pi.show("StatusText")) == ("active", f"Listening on {DEVICE}")
    assert pi.expect_turn(lambda: room.say(speech("alexa", "lamp")))["outcome"] == "ok"
    run = f"_SYSTEMD_INVOCATION_ID={pi.show('InvocationID')}"
    turn = pi.journal(f"{run} TURN_ID=1")
    assert (turn[0]["EVENT"], turn[0]["WORD"], turn[0]["PRIORITY"]) == ("wake", "alexa", "6")
    assert turn[-1]["MESSAGE"].startswith("turn outcome=ok")
    lines = len(pi.journal(run))
    time.sleep(3)
    assert len(pi.journal(run)) == lines, "it logs while idle"
    assert pi.journal(f"{run} -p warning") == []


def test_it_is_ready_and_stays_up_while_it_waits_for_a_device(pi, room):
    room.unplug()
    pi.run("systemctl restart voiced")
    process, run = pi.show("MainPID"), f"_SYSTEMD_INVOCATION_ID={pi.show('InvocationID')}"
    assert pi.show("StatusText").startswith("Waiting for a device: no USB microphone")
    time.sleep(20)  # longer than WatchdogSec
    assert [entry["EVENT"] for entry in pi.journal(f"{run} -p warning")] == ["device_waiting"]
    room.replug()
    until(lambda: pi.show("StatusText") == f"Listening on {DEVICE}")
    assert pi.show("MainPID") == process


def test_the_watchdog_restarts_a_stuck_process(pi):
    stuck = pi.show("MainPID")
    pi.run(f"kill -STOP {stuck}")
    until(lambda: pi.show("MainPID") not in ("0", stuck) and pi.show("SubState") == "running", 60)
    assert "Watchdog timeout" in pi.out("journalctl -u voiced")


def test_the_owner_can_operate_it_and_others_cannot(pi):
    pi.ssh("voiced ctl mute")
    pi.run("systemctl restart voiced")
    assert pi.ssh("voiced ctl status").stdout.startswith(f"Muted on {DEVICE}")
    pi.ssh("voiced ctl unmute")
    assert "no permission" in pi.run("voiced ctl status", "laptop", check=False).stdout
    outsiders = pi.run("voiced doctor", "laptop", check=False).stdout
    assert ("usermod -aG voiced" in outsiders, "plug in" in outsiders) == (True, False)
    report = pi.ssh("voiced doctor").stdout
    assert "voiced is running and holds the card" in report
    assert "/etc/voiced/config.toml" in report
    assert "the microphone heard it" in report


def test_doctor_notices_a_model_that_the_service_cannot_see(pi):
    pi.ssh("cp /opt/voiced/current/share/voiced/models/alexa_v0.1.onnx mine.onnx")
    report = pi.ssh("""voiced doctor --set 'wake.words=["~/mine.onnx"]'""", check=False)
    assert "FAIL  sandbox   the service cannot see /home/pi/mine.onnx" in report.stdout
    assert report.returncode == 1


def test_it_plays_music_from_a_home_folder_that_it_cannot_see(pi, room):
    for name, mode in ("a.m4a", 644), ("b.flac", 600):
        pi.ssh(
            f"chmod 700 .; ffmpeg -v error -y -f lavfi -i sine=500:d=9 {name}; chmod {mode} {name}"
        )
        pi.ssh(f"voiced ctl music {name}; sleep 0.5")
        assert pitch(room.heard(room.now() - 0.2)) == pytest.approx(500, abs=10)
        pi.ssh("voiced ctl stop; sleep 0.5")


def test_recordings_are_private_to_the_service(pi, room):
    pi.configure('recordings.dir = "/var/lib/voiced/recordings"')
    pi.expect_turn(lambda: room.say(speech("alexa", "lamp")))
    assert pi.out("stat -c '%U %a' /var/lib/voiced/recordings/*.wav") == "voiced 600"


def test_calibration_borrows_the_card_and_the_service_takes_up_the_profile(pi, room):
    command = pi.command("ssh pi voiced calibrate", "laptop")
    try:
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as calibrate:
            assert any(line.startswith("2/4") for line in calibrate.stdout)
            assert "lent to voiced calibrate" in pi.show("StatusText")
            room.say(speech("question", "timer"))
            report = calibrate.stdout.read()
        assert "Saved as /var/lib/voiced/profiles/default.toml" in report
        assert float(re.search(r"leak_db +(\S+)", report)[1]) == pytest.approx(-10.5, abs=3)
        until(lambda: pi.status()["capturing"])
        assert pi.journal("EVENT=profile")[-1]["BARGE_IN"] == "speech", report
    finally:
        pi.run("rm -f /var/lib/voiced/profiles/*")
