"""The demo on a Pi's instruction set, with its real wheels. It shows correctness, not speed."""

import subprocess

from tests.stage import SPEECH
from tests.system import arm

ANSWER = """
import asyncio
from tests.kitchen import Kitchen, local_pipeline
from tests.stage import clip
async def main():
    print(await Kitchen(local_pipeline()).hear(clip("timer")))
asyncio.run(main())
"""


def test_the_demo_runs(tmp_path):
    python, env = arm.prepare(tmp_path)
    qemu = ["qemu-aarch64-static", *python]
    demo = ["-m", "voiced", "replay", SPEECH / "demo.flac", "--echo-db", "-10"]
    result = subprocess.run([*qemu, *demo], env=env, capture_output=True, text=True, timeout=900)
    assert result.stderr.count("turn outcome=ok") == 2, result.stderr
    assert result.returncode == 0

    result = subprocess.run([*qemu, "-c", ANSWER], env=env, capture_output=True, text=True)
    assert result.stdout.strip() == "Timer set for 3 seconds.", result.stderr
