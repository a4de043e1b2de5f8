"""`make assistant`, as a newcomer runs it."""

import os
import shutil
import signal
import subprocess
import time

from tests.process import speech, until
from tests.room import Room
from tests.system.box import ROOT


def test_a_fresh_clone_sets_and_rings_a_timer_with_no_network(tmp_path):
    clone, log = tmp_path / "voiced", tmp_path / "log"
    shutil.copytree(ROOT, clone, symlinks=True, ignore=shutil.ignore_patterns(".*", "build"))
    subprocess.run(["make", "-C", clone, "install-local"], check=True)

    def shows(text, seconds=20):
        until(lambda: text in log.read_text(), seconds, log.read_text)

    offline = ["unshare", "--net", "make", "-C", clone, "assistant"]
    with (
        Room(echo=0.3) as room,
        log.open("w") as output,
        subprocess.Popen(offline, env=room.env, stderr=output, process_group=0) as make,
    ):
        try:
            shows("ready", 90)
            asked = room.say(speech("alexa", "ten"))
            shows("Timer set for 10 seconds.")
            shows("seconds.\n\n")  # A blank line ends a turn.
            assert abs(room.heard(asked + 3)).max() > 3000
            shows("Your 10 second timer is done.")
            ringing = room.now()
            time.sleep(5)
            assert abs(room.heard(ringing)).max() > 3000
            room.say(speech("stop"))
            shows("(stopped)")
        finally:
            os.killpg(make.pid, signal.SIGINT)
