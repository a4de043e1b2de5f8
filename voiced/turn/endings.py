"""The ways that a turn ends early."""

from voiced.hearing.cue import Cue


class TurnEnded(Exception):
    """Leaves a turn from wherever it is. `outcome` goes into the `turn` event."""

    def __init__(self, outcome: str, sequel: Cue | None = None) -> None:
        self.outcome, self.sequel = outcome, sequel


class Interrupted(TurnEnded):
    def __init__(self, by: Cue) -> None:
        super().__init__("interrupted", sequel=by)


class Overstayed(TurnEnded):
    def __init__(self) -> None:
        super().__init__("timeout")


class DeviceLost(Exception):
    """Ends the machine's run. The daemon finds the device again and starts another."""
