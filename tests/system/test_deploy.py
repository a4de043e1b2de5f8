"""deploy.sh, from a laptop's account to the Pi's over a real sshd."""

import os
import pty
import subprocess
from contextlib import contextmanager, suppress

import pytest

from tests.process import until
from tests.system.box import ROOT, SUDO_PASSWORD
from voiced import __version__

EVERYTHING = (
    "find /opt/voiced /etc/voiced /etc/systemd/system /usr/local/bin/voiced -printf '%p %T@\n'"
)


@contextmanager
def edited(box, name, edit):
    path = box.root / "home/laptop/checkout" / name
    original = path.read_text()
    path.write_text(edit(original))
    try:
        yield
    finally:
        path.write_text(original)


@contextmanager
def at_a_terminal(box, script):
    ours, theirs = pty.openpty()
    command = box.command(f"script -qec '{script}' /dev/null", "laptop")
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs)
    os.set_blocking(ours, False)
    screen = bytearray()

    def shows(text):
        with suppress(BlockingIOError):
            screen.extend(os.read(ours, 4096))
        return text.encode() in screen

    def answer(prompt, keys):
        until(lambda: shows(prompt), 60, screen.decode)
        os.write(ours, keys.encode())

    try:
        yield answer, process
    finally:
        process.kill()
        process.wait()
        os.close(ours), os.close(theirs)


def current(box):
    return box.out("readlink /opt/voiced/current")


def test_a_second_run_changes_nothing(pi):
    before = pi.out(EVERYTHING), pi.show("MainPID")
    assert "Nothing to change" in pi.deploy().stdout
    assert "Nothing to change" in pi.run("/home/laptop/checkout/deploy.sh --local").stdout
    assert (pi.out(EVERYTHING), pi.show("MainPID")) == before
    assert pi.out("find /tmp -user pi") == ""


def test_an_upgrade_goes_beside_the_last_release_and_keeps_the_settings(pi):
    pi.configure("listen.seconds = 4  # mine")
    old = current(pi)
    with edited(pi, "voiced/__init__.py", lambda text: text.replace(__version__, "9.9")):
        pi.deploy()
    assert pi.status()["version"] == "9.9"
    assert pi.out("cat /etc/voiced/config.toml") == "listen.seconds = 4  # mine"
    assert pi.out("ls -d /opt/voiced/releases/*").split() == sorted([old, current(pi)])
    pi.deploy()
    assert current(pi) == old


def test_it_upgrades_0_1_0_and_can_go_back_to_it(pi, room):
    def stored():
        return pi.out("cd /var/lib/voiced; cat homeassistant.json profiles/*; cat /etc/voiced/*")

    def is_running(release):
        status = pi.status()
        assert (status["volume"], status["wake_words"]) == (0.35, ["hey_jarvis"])
        assert (stored(), status["capturing"]) == (before, True)
        return current(pi) == release and ("music" in status) == (release != old)

    archive = ["git", "archive", "--prefix=0.1.0/", "f073b03"]
    if not (source := subprocess.run(archive, cwd=ROOT, stdout=subprocess.PIPE).stdout):
        pytest.skip("this copy has no history")
    subprocess.run(["tar", "-xC", pi.root / "home/laptop"], input=source, check=True)
    pi.deploy("--uninstall pi")
    pi.run("0.1.0/deploy.sh pi", "laptop")
    pi.run(
        "cd /home/laptop/checkout/tests/released/0.1.0; install -o voiced *.json /var/lib/voiced;"
        "install -o voiced kitchen.toml /var/lib/voiced/profiles"
    )
    pi.configure(
        'profile = "kitchen"\nwake.words = ["alexa", "okay_nabu"]\nbackend.kind = "homeassistant"\n'
        'homeassistant = {listen = "127.0.0.1:6053", advertise = false}\n'
    )
    old, before = current(pi), stored()
    try:
        with edited(pi, "voiced/daemon/live.py", lambda text: text + "raise RuntimeError\n"):
            assert "rolled back" in pi.deploy(check=False).stdout
        assert is_running(old)
        pi.deploy()
        assert (new := current(pi)) != old
        assert is_running(new)
        pi.run("voiced ctl unmute")
        pi.deploy("--rollback pi")
        assert is_running(old)
        assert not pi.status()["muted"]
        pi.deploy("--rollback pi")
        pi.configure('sounds.wake = "none"')
        assert "unknown setting 'sounds'" in pi.deploy("--rollback pi", check=False).stdout
        assert current(pi) == new
    finally:
        pi.run("rm /var/lib/voiced/{*.json,profiles/*}; voiced models install /run/wheels")


def test_a_release_that_crashes_is_rolled_back(pi):
    old = current(pi)
    with edited(
        pi, "voiced/daemon/live.py", lambda text: text + "raise RuntimeError('broken build')\n"
    ):
        result = pi.deploy(check=False)
    assert result.returncode == 1
    assert "rolled back" in result.stdout
    assert "broken build" in result.stdout
    assert (current(pi), pi.status()["capturing"]) == (old, True)


def test_a_release_that_is_deaf_is_rolled_back(pi):
    old = current(pi)
    with edited(pi, "voiced/audio/devices.py", lambda text: text.replace('"usb" in', '"no" in')):
        result = pi.deploy(check=False)
    assert result.returncode == 1
    assert "rolled back. It said:\nWaiting for a device" in result.stdout
    assert (current(pi), pi.status()["capturing"]) == (old, True)


def test_with_no_device_it_stays_installed_and_says_why(pi, room):
    room.unplug()
    until(lambda: not pi.status()["capturing"])
    result = pi.deploy(check=False)
    assert result.returncode == 1
    assert "installed, but it is not capturing:\nWaiting for a device" in result.stdout


def test_a_32_bit_os_is_refused(pi):
    pi.run("mkdir -p /run/fake; echo 'echo 32' > /run/fake/getconf; chmod +x /run/fake/getconf")
    result = pi.run("PATH=/run/fake:$PATH /home/laptop/checkout/deploy.sh --local", check=False)
    assert result.returncode == 1
    assert "32-bit OS" in result.stdout


def test_the_probe_takes_a_sudo_password_and_ctrl_c_and_restores_the_service(pi):
    sudoers = pi.root / "etc/sudoers.d/pi"
    easy = sudoers.read_text()
    sudoers.write_text(easy.replace("NOPASSWD:", ""))
    try:
        with at_a_terminal(pi, "checkout/deploy.sh --foreground pi") as (answer, process):
            answer("password for pi", SUDO_PASSWORD + "\n")
            answer("Say 'alexa'", "")
            assert pi.show("ActiveState") == "inactive"
            answer("ready", "\x03")
            assert process.wait(30) == 0
        assert pi.ssh("voiced ctl status").stdout.startswith("Listening")
    finally:
        sudoers.write_text(easy)


def test_logs_follow_the_journal(pi):
    with at_a_terminal(pi, "checkout/deploy.sh --logs pi") as (answer, process):
        answer("ready device=", "\x03")
        assert process.wait(30) in (0, 130)


def test_uninstall_keeps_the_settings(pi):
    pi.deploy("--uninstall pi")
    assert pi.run("pgrep -u voiced", check=False).returncode == 1
    assert (
        pi.out("ls -d /opt/voiced /usr/local/bin/voiced /etc/voiced 2>&- || true") == "/etc/voiced"
    )
