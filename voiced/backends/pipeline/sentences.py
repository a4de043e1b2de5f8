"""Cuts a reply that is still being written into sentences that can be read aloud."""

import re

_LONGEST = 300  # characters; a longer sentence is cut at a space
_UNSPOKEN = {"```": "```", "<think>": "</think>"}
_OPENER = re.compile("|".join(_UNSPOKEN))
_ENDING = re.compile(r"""[.!?…]+["'”’)*_]*(?=\s|$)|[。！？]+|\n""")  # noqa: RUF001
_GOES_ON = re.compile(
    r"(?:\b(?:Mrs?|Ms|Dr|Prof|St|vs|approx|[A-HJ-Z]|(?:[a-zA-Z]\.)+[a-zA-Z])|^[\s#*]*\d+)\.$"
)
_MAY_GO_ON = re.compile(r"(?:\d|\b\w|(?:://|\bwww\b)\S*)\.$")  # 3.14, e.g., example.com
_MARKUP = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"^(?:\s*(?:#+\s|>|[-*+•]\s|\d+[.)]\s))+", ""),  # headings, quotes and list markers
        (r"!?\[([^]]*)\]\([^)]*\)", r"\1"),  # links and images
        (r"</?[a-z]+ ?/?>", " "),
        (r"(?<=\d) ?\* ?(?=\d)", " × "),  # noqa: RUF001
        (r"[*`]+|~~|(?<![^\W_])_+|_+(?![^\W_])", ""),
        (r"^\s*\||\|\s*$", ""),
        (r"\s*\|\s*", ", "),  # table cells
        (r"[\U0001f000-\U0001faff\u2600-\u27bf\ufe0f\u200d]", ""),  # emoji
        (r"\s+", " "),
    ]
]


class SentenceSplitter:
    def __init__(self) -> None:
        self._text = ""
        self._closer: str | None = None

    def push(self, piece: str) -> list[str]:
        """The sentences that `piece` completes."""
        self._text += piece
        sentences = []
        while (raw := self._take()) is not None:
            sentences += _speakable(raw)
        return sentences

    def flush(self) -> list[str]:
        return self.push("\n")

    def _take(self) -> str | None:
        if self._closer:
            _, closed, rest = self._text.partition(self._closer)
            if not closed:
                self._text = self._text[-len(self._closer) :]
                return None
            self._text, self._closer = rest, None
        text, end = self._text, self._first_ending()
        if opener := _OPENER.search(text, 0, end or len(text)):
            self._text, self._closer = text[opener.end() :], _UNSPOKEN[opener[0]]
            return text[: opener.start()]
        if end is None:
            return None
        self._text = text[end:]
        return text[:end]

    def _first_ending(self) -> int | None:
        text = self._text[: _LONGEST + 1]
        for ending in _ENDING.finditer(text):
            sentence = text[: ending.end()]
            undecided = ending.end() == len(text) and _MAY_GO_ON.search(sentence)
            if ending[0] == "\n" or not (undecided or _GOES_ON.search(sentence)):
                return ending.end()
        return (text.rfind(" ") + 1 or _LONGEST) if len(text) > _LONGEST else None


def _speakable(markdown: str) -> list[str]:
    for pattern, replacement in _MARKUP:
        markdown = pattern.sub(replacement, markdown)
    return [markdown.strip()] if re.search(r"[^\W_]", markdown) else []
