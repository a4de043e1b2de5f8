import pytest

from tests.room import Room
from tests.system.box import boot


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
    if not (box.root / "opt/voiced/current").is_symlink():
        box.deploy()
    box.configure("")
    return box
