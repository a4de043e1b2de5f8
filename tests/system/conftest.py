import subprocess

import pytest

from tests.process import until
from tests.room import Room
from tests.system.box import CACHE, ROOT, boot


@pytest.fixture(scope="session")
def room():
    with Room(echo=0.3) as room:
        yield room


@pytest.fixture(scope="session")
def box(room, tmp_path_factory):
    with boot(tmp_path_factory.mktemp("box"), room) as box:
        yield box


@pytest.fixture
def pi(box, room):
    """The box, with this checkout deployed and running on default settings."""
    room.replug()
    box.ensure_deployed()
    box.configure("")
    return box


@pytest.fixture(scope="session")
def assistant(box):
    """Real Whisper, llama.cpp and Piper servers on the box's loopback."""
    folder, scripts = CACHE / "assistant", ROOT / "examples/assistant"
    subprocess.run([scripts / "install", folder], check=True)
    command = box.on_its_network(scripts / "serve", folder)
    with (folder / "log").open("w") as log, subprocess.Popen(command, stderr=log) as servers:
        try:
            healthy = "curl -sf 127.0.0.1:8080/health && ss -tl | grep -c ':10[23]00' | grep 2"
            until(lambda: box.run(healthy, check=False).returncode == 0, 120)
            yield folder
        finally:
            servers.terminate()
