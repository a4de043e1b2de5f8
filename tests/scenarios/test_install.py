"""voiced as others get it: built, installed and run away from the checkout."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.stage import SPEECH

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_fetches_its_models_and_runs_the_cycle(tmp_path, source, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", tmp_path, ROOT)
        package = next(tmp_path.glob("voiced-*.whl"))
    else:
        repository = tmp_path / "repository"
        shutil.copytree(
            ROOT, repository, symlinks=True, ignore=shutil.ignore_patterns(".*", "build")
        )
        for step in (["init"], ["add", "."], ["commit", "-m", "all"]):
            run("git", "-c", "user.name=test", "-c", "user.email=test", *step, cwd=repository)
        package = f"git+file://{repository}"

    # The dependencies are borrowed from this environment, without its editable voiced.
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(sys.executable, "-m", "pip", "--python", venv, "install", "--no-deps", package)
    next(venv.glob("lib/*/site-packages")).joinpath("a.pth").write_text(
        sysconfig.get_path("purelib")
    )

    log = run(venv / "bin/voiced", "replay", SPEECH / "demo.flac", cwd=tmp_path).stderr
    assert log.count("turn outcome=ok") == 2
    assert (venv / "share/voiced/models/alexa_v0.1.onnx").exists()
