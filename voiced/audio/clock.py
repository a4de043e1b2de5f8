"""Steady times for a stream whose callbacks are not."""

import math
from collections import deque

_MEMORY = 0.5


class SampleClock:
    """Estimates when a stream's sample 0 was, on the event loop's clock.

    A callback can be late but never early, so the earliest recent estimate is the best. Estimates
    age only while blocks arrive at their normal pace. A late burst therefore keeps its true times,
    while a stream that has really skipped, or whose clock drifts, is followed.
    """

    def __init__(self) -> None:
        self.origin = math.nan
        self._estimates: deque[tuple[float, float]] = deque()
        self._age = 0.0
        self._last = (math.inf, math.inf)

    def observe(self, time: float, offset: float) -> float:
        """The sample `offset` seconds into the stream was seen at `time`. Returns the change."""
        self._age += max(0.0, min(time - self._last[0], offset - self._last[1], _MEMORY / 4))
        self._last = (time, offset)
        estimate, estimates = time - offset, self._estimates
        while estimates and estimates[-1][1] >= estimate:
            estimates.pop()
        estimates.append((self._age, estimate))
        while estimates[0][0] < self._age - _MEMORY:
            estimates.popleft()
        before, self.origin = self.origin, estimates[0][1]
        return 0.0 if math.isnan(before) else self.origin - before

    def forget(self) -> None:
        """The stream is known to have skipped, so believe the next estimate at once."""
        self._estimates.clear()
