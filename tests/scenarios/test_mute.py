"""Mute is true, whatever else is going on. The daemon is a process on real PortAudio."""

import fcntl
import json
import os
import signal
import socket
import subprocess
from argparse import Namespace
from contextlib import ExitStack

import pytest

from tests.process import Voiced, cli, is_dead, speech, until
from tests.room import Room
from voiced.cli import ctl
from voiced.cli.context import Context
from voiced.service import client

pytestmark = pytest.mark.slow


def status(room):
    return json.loads(cli(room, "ctl", "status", "--json").stdout or "{}")


def test_a_second_daemon_refuses_to_start():
    with Room() as room, Voiced(room.env) as first:
        first.expect("ready")
        with Voiced(room.env) as second:
            assert second.wait() == 1
            assert "already running" in second.expect("error")["message"]
            assert second.named("ready") == []
        assert status(room)["capturing"]


@pytest.mark.parametrize("trouble", ["no reader", "full disk", "blocked"])
def test_trouble_with_the_log_touches_neither_mute_nor_a_turn(trouble):
    with Room() as room, ExitStack() as stack:
        reader, log = os.pipe()
        stack.callback(os.close, log)
        if trouble == "blocked":
            stack.callback(os.close, reader)
            os.write(log, bytes(fcntl.fcntl(log, fcntl.F_GETPIPE_SZ)))
        else:
            os.close(reader)
        if trouble == "full disk":
            log = stack.enter_context(open("/dev/full", "wb"))  # noqa: PTH123
        daemon = stack.enter_context(subprocess.Popen(["voiced"], env=room.env, stderr=log))
        stack.callback(daemon.kill)
        until(lambda: status(room).get("capturing"))
        for action in ("mute", "unmute"):
            assert cli(room, "ctl", action).returncode == 0
            assert status(room)["muted"] == (action == "mute")
        room.say(speech("alexa", "lamp"))
        assert until(lambda: status(room)["last_turn"])["outcome"] == "ok"
        assert status(room)["counters"]["devices_lost"] == 0
        daemon.terminate()
        assert daemon.wait(5) == 0


@pytest.mark.parametrize("greeting", [b'{"command":"events"}\n', b""], ids=["readers", "silent"])
def test_no_number_of_other_clients_locks_out_mute(greeting, tmp_path):
    with Room() as room, Voiced(room.env) as voiced, ExitStack() as stack:
        voiced.expect("ready")
        for _ in range(80):
            other = stack.enter_context(socket.socket(socket.AF_UNIX))
            other.connect(str(tmp_path / "voiced/control.sock"))
            other.sendall(greeting)
        assert cli(room, "ctl", "mute").returncode == 0
        assert voiced.expect("mute")["muted"]


def test_calibrate_stops_on_a_mute_and_does_not_start_under_one():
    with Room() as room, Voiced(room.env) as voiced:
        voiced.expect("ready")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(["voiced", "calibrate"], env=room.env, **pipes) as calibrate:
            assert any(line.startswith("1/4") for line in calibrate.stdout)
            cli(room, "ctl", "mute")
            steps, complaint = calibrate.communicate()
        assert ("3/4" in steps, "muted" in complaint, calibrate.returncode) == (False, True, 1)
        again = cli(room, "calibrate")
        assert ("1/4" in again.stdout, "muted" in again.stderr) == (False, True)


def test_a_hangup_ends_the_daemon_and_its_program(tmp_path):
    program = json.dumps(["sh", "-c", f"echo $$ > {tmp_path}/pid; exec sleep 99"])
    settings = ["--set=backend.kind=command", f"--set=backend.command={program}"]
    settings.append("--set=listen.seconds=0.5")
    without_nohup = ("env", "--default-signal=HUP", "voiced")
    with Room() as room, Voiced(room.env, *settings, prefix=without_nohup) as voiced:
        voiced.expect("ready")
        cli(room, "ctl", "wake")
        pid = int(until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text()))
        voiced.process.send_signal(signal.SIGHUP)
        assert (voiced.wait(), voiced.events[-1]["event"]) == (0, "bye")
    until(lambda: is_dead(pid))


def test_a_mute_reaches_the_service_beside_a_daemon_of_ones_own(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "SERVICE_SOCKET", tmp_path / "service/control.sock")
    folders = dict.fromkeys(["RUNTIME_DIRECTORY", "STATE_DIRECTORY"], str(tmp_path / "service"))
    with Room() as room, Voiced(room.env) as own, Voiced(room.env | folders) as service:
        for daemon in (own, service):
            daemon.expect("ready")
        ctl.run(Context(Namespace(words=["mute"], json=False)))
        assert [daemon.expect("mute", 3)["muted"] for daemon in (own, service)] == [True, True]
