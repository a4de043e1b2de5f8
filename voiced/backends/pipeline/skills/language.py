"""One language's ways of asking and answering: Home Assistant's, and ours on top of them."""

import re
from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import home_assistant_intents
import jinja2
import yaml
from hassil import Intents, Sentence, merge_dict
from hassil.numbers import get_rbnf_engine
from hassil.recognize import RecognizeResult, recognize_ranked

from voiced.backends.pipeline.skills.phrases import Naming, Phrases, Place, Templates, keeps_numbers
from voiced.settings.schema import language_family

_OURS = Path(__file__).with_name("languages")
_LONGEST_REQUEST = 200  # characters
_LONGEST_NAME = 3  # words
_NEED_A_HOUSE = ("name", "area", "floor", "timer_command")
_IN_A_ROOM = {"area": "here"}  # Home Assistant's satellites take "louder" for their own room
_compiled = cache(jinja2.Template)
_UNITS = {"hours": 3600, "minutes": 60, "seconds": 1}


@dataclass
class Intent:
    name: str
    slots: dict[str, Any] = field(default_factory=dict)
    """Their values. Numbers that fill one slot twice are added, as in "two and a half"."""
    words: dict[str, str] = field(default_factory=dict)
    """As they were said."""
    response: str = "default"

    @property
    def is_vague(self) -> bool:
        """It may not be about a timer, or about music, at all."""
        return "vague" in self.slots

    def span(self, prefix: str = "") -> float:
        return float(sum(self.slots.get(prefix + unit, 0) * _UNITS[unit] for unit in _UNITS))


class Language:
    def __init__(self, language: str | None, intents: set[str], stations: Sequence[str]) -> None:
        """It understands only `intents`, and none in a language that nobody has written down."""
        self.code = _known(language or "en")
        self.stations = stations
        data = home_assistant_intents.get_intents(self.code or "en") or {}
        theirs = {name: data["intents"][name] for name in intents & data["intents"].keys()}
        data["intents"] = theirs if self.code else {}
        data["lists"] |= {name: {"values": []} for name in _NEED_A_HOUSE}
        ours = _ours(self.code or "en")
        self._not_names = set(ours.pop("not_names", "").split())
        self._aside = re.compile(ours.pop("aside", "(?!)"), re.IGNORECASE)
        self._respellings = {r"\[[^]]*\]|[\"“”]": " "} | ours.pop("respellings", {})
        self._homophones = ours.pop("homophones", {})
        self.usual_names = [name.strip() for name in ours.pop("usual_names", "").split(",")]
        data["lists"]["usual_name"] = {"values": self.usual_names}
        data["lists"]["station"] = {"values": [*filter(None, map(self.spoken, stations))]}
        self._macros = ours.pop("macros", "")
        merge_dict(data, ours if self.code else {"responses": ours["responses"]})
        self._intents, self._responses = Intents.from_dict(data), data["responses"]

    def spoken(self, name: str) -> str:
        """Only its words, with any numbers in letters."""

        def spell(digits: re.Match[str]) -> str:
            try:
                speller = get_rbnf_engine(language_family(self.code))
                return f" {speller.format_number(int(digits[0])).text} "
            except ValueError:
                return digits[0]

        return " ".join(re.findall(r"[\w']+", re.sub(r"\d{1,9}", spell, name).casefold()))

    def sounded(self, name: str) -> list[str]:
        """Its spoken words, with one spelling for those that sound the same."""
        return [self._homophones.get(word, word) for word in self.spoken(name).split()]

    def understand(self, text: str) -> list[Intent]:
        """What it can mean, the likeliest first."""
        if len(text) > _LONGEST_REQUEST:
            return []
        for pattern, replacement in self._respellings.items():
            text = re.sub(pattern, replacement, text)
        clauses = re.split(r"(?<=[,.?!;]) ", text)
        kept = [clause for clause in clauses if not self._aside.fullmatch(clause.strip())]
        # If all are like asides, as in "I can't hear you, it's too quiet", the last one decides.
        gist = " ".join(kept or clauses[-1:])
        others = self._meanings(gist) if gist != text else []
        # An aside may say that "it" is no timer.
        return self._meanings(text) + [each for each in others if not each.is_vague]

    def _meanings(self, text: str) -> list[Intent]:
        results = recognize_ranked(
            text, self._intents, intent_context=_IN_A_ROOM, best_metadata_key="preferred"
        )
        return [
            intent for intent in map(_intent, results) if self._is_name(intent.slots.get("name"))
        ]

    def phrases(self, names: Sequence[str], but: Set[str]) -> Phrases:
        """All that it understands `but` some intents, given the `names` of the timers."""

        def includes(text: str, heard: str) -> bool:
            return keeps_numbers(text, heard) and any(
                not each.is_vague or each.slots.get("name") in (None, *names)
                for each in self.understand(text)
                if each.name not in but
            )

        starts = [self._starts[False], *[self._starts[True]] * ("Detail" not in but)]
        return Phrases.starting(starts, names, includes)

    @cached_property
    def _starts(self) -> dict[bool, Place]:
        """Those of details, and of all else. Home Assistant's English adds nothing to ours."""
        sentences: dict[bool, list[tuple[Sentence, Naming]]] = defaultdict(list)
        for name, intent in self._intents.intents.items():
            for group in intent.data:
                is_vague = name == "Detail" or "vague" in group.slots
                naming = Naming(is_new=name == "HassStartTimer", is_open=not is_vague)
                if {"slot_combination", "unguided"}.isdisjoint(group.metadata or {}):
                    sentences[name == "Detail"] += [(each, naming) for each in group.sentences]
        templates = Templates(self._intents, self.usual_names)
        return {is_detail: templates.start(each) for is_detail, each in sentences.items()}

    def answer(self, intent: str, response: str = "default", **slots: Any) -> str | None:
        """None if the language has no words for it."""
        return self._render(self._responses["intents"].get(intent, {}).get(response), slots)

    def apology(self, kind: str, **slots: Any) -> str:
        errors = self._responses["errors"]
        return self._render(errors.get(kind) or errors.get("no_intent"), slots) or ""

    def _render(self, template: str | None, slots: dict[str, Any]) -> str | None:
        if template is None:
            return None
        return " ".join(_compiled(self._macros + template).render(slots=slots).split())

    def _is_name(self, name: str | None) -> bool:
        """A wildcard would take any words, and make a request out of a question about timers."""
        words = (name or "").split()
        if name is not None and not re.fullmatch(r"[^\d./]+", name):
            return False
        return len(words) <= _LONGEST_NAME and self._not_names.isdisjoint(words)


def _known(language: str) -> str | None:
    codes = {code.lower(): code for code in home_assistant_intents.get_languages()}
    family = language_family(language)
    kin = (codes[code] for code in sorted(codes) if language_family(code) == family)
    return codes.get(language.lower().replace("_", "-")) or next(kin, None)


def _ours(code: str) -> dict[str, Any]:
    path = _OURS / f"{language_family(code)}.yaml"
    return yaml.load(path.read_bytes(), yaml.CSafeLoader) if path.exists() else {}


def _intent(result: RecognizeResult) -> Intent:
    slots: dict[str, Any] = defaultdict(int)
    for entity in result.entities_list:
        value = entity.value
        if isinstance(value, str) and entity.name.endswith(tuple(_UNITS)):
            value = float(value)
        is_text = isinstance(value, str)
        slots[entity.name] = value.strip(" -").casefold() if is_text else slots[entity.name] + value
    is_theirs = "slot_combination" in (result.intent_metadata or {})
    if is_theirs and "name" in slots and result.intent.name == "HassTimerStatus":
        slots["vague"] = 1  # in French, "how long to boil an egg" fits
    if is_theirs and result.intent.name in ("HassMediaPause", "HassMediaUnpause"):
        slots["vague"] = 1
    words = {e.name: (e.text or str(e.value)).strip() for e in result.entities_list}
    return Intent(result.intent.name, dict(slots), words, result.response or "default")
