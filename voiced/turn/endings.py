"""The ways that a turn ends early."""


class TurnEnded(Exception):
    """Leaves a turn from wherever it is. `outcome` goes into the `turn` event."""

    def __init__(self, outcome: str) -> None:
        self.outcome = outcome


class Overstayed(TurnEnded):
    def __init__(self) -> None:
        super().__init__("timeout")


class DeviceLost(Exception):
    """Ends the machine's run. The daemon finds the device again and starts another."""
