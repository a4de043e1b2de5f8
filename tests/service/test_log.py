import asyncio
import threading

import structlog

from tests.stage import in_virtual_time
from voiced.events import Transcribed
from voiced.hub import Hub
from voiced.service.journal import Journal
from voiced.service.log import Log
from voiced.service.repeats import Summariser
from voiced.service.spool import Spool

log = structlog.get_logger()


def test_repeated_warnings_are_summarised_and_still_add_up():
    lines = []

    async def main():
        Log(Summariser(lines.append))
        for _ in range(130):
            log.warning("frames_lost", count=2, cause="overflow")
            await asyncio.sleep(1.01)
        log.info("bye")

    in_virtual_time(main())
    assert [line.get("repeats") for line in lines] == [None, 59, 59, 11, None]
    assert sum(line.get("count", 0) for line in lines) == 260


def test_what_was_said_can_forge_no_line(tmp_path):
    with (tmp_path / "log").open("w") as stream:
        Log(Journal(stream))
        log.warning("transcript", text="hi\n<0>\x1b[2Jpanic")
    assert (tmp_path / "log").read_text() == "<4>transcript text='hi\\n<0>\\x1b[2Jpanic'\n"


def test_text_is_withheld_from_the_log_but_not_from_other_subscribers():
    logged, heard, hub = [], [], Hub()
    logbook = Log(logged.append)
    logbook.show_text = False
    with logbook.following(hub), hub.subscribe(heard.append):
        hub.emit(Transcribed("secret", final=True))
    assert logged == [{"event": "transcript", "level": "info", "final": True}]
    assert heard[0].text == "secret"


def test_a_log_that_blocks_or_fails_costs_lines_and_says_how_many():
    lines, blocked, unblock = [], threading.Event(), threading.Event()

    def output(entry):
        blocked.set()
        unblock.wait()
        if entry.get("n") == 5:
            raise OSError
        lines.append(entry)

    spool = Spool(output)
    for n in range(1500):
        spool({"n": n})
        blocked.wait()
    unblock.set()
    spool.flush(60)
    spool({"n": 1500})
    spool.flush(60)
    assert [line["count"] for line in lines if "count" in line] == [1, 499]
    assert [line["n"] for line in lines if "n" in line] == [*range(5), *range(6, 1001), 1500]
