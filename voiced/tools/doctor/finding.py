"""One line of the doctor's report."""

import textwrap
from dataclasses import dataclass
from functools import partial
from typing import Literal


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "note", "FAIL"]
    subject: str
    text: str
    fix: str | None = None

    def wrapped(self, width: int) -> str:
        """A long path stays whole, so that it can be copied."""
        rows = {f"{self.verdict:5} {self.subject:9} ": self.text, f"{'':16}fix: ": self.fix}
        fill = partial(textwrap.fill, width=width, break_long_words=False, break_on_hyphens=False)
        return "\n".join(
            fill(text, initial_indent=label, subsequent_indent=" " * len(label))
            for label, text in rows.items()
            if text
        )
