"""What counts in a word's spelling, and which spellings make a safe wake word."""

import re
import unicodedata
from collections.abc import Iterable

_PADDING = {"please", "thanks", "thank", "you", "oh", "ok", "okay", "now", "just"}
_CALLS = {"hey", "hi", "hello", "ok", "okay"}
_BETWEEN_WORDS = re.compile(r"[\s,.-]+")
_SHORTEST, LONGEST = 5, 30  # letters
_EVERYDAY = """
    a about actually after afternoon again all almost already alright also always am an and another
    any anybody anyone anything anyway are around as at away back be because been before better
    between but by bye can cancel cant children come coming could day did didnt different dinner do
    does doesnt doing dont down enough even evening ever every everybody everyone everything exactly
    excuse family father for from get getting give go going gonna good goodbye got had happy has
    have he hello help her here hey hi him his hold how however i if im in into is isnt it its just
    know later let lets like listen little look looking make making many maybe me mean minute moment
    money more morning mother much my myself need never night no nobody not nothing now number of
    off oh ok okay on one only open or other our out over people perhaps please pretty probably
    problem really remember right said say second see she should so some somebody someone something
    sometimes sorry start stop sure take talking tell than thank thanks that thats the their them
    then there these they thing think thinking this time to today together tomorrow tonight too
    trying under until up us very wait wanna want wanted was water way we well were what whatever
    whats when where which who why will with without woman working would yeah yes yesterday you your
"""


def letters(text: str) -> str:
    """Letters and digits, without case or accents."""
    if (word := text.strip()).isascii() and word.isalpha():  # as most of a vocabulary is
        return word.lower()
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", text).casefold())


def is_spellable(text: str) -> bool:
    """Whether the recogniser, which writes English, could write it."""
    return letters(text).isascii() and letters(text).isalpha()


def says_only(text: str, phrases: Iterable[str]) -> bool:
    """Whether `text` is made of `phrases`, perhaps with a "please"."""

    def words(text: str) -> set[str]:
        return set(re.findall(r"\w+", text.casefold()))

    said = words(text)
    meant = set().union(*(phrase for phrase in map(words, phrases) if phrase <= said))
    return bool(meant) and said - meant <= _PADDING


def as_a_call(text: str) -> str:
    """With "hey" in place of an everyday first word: any sentence may hold "a seventh"."""
    first, *rest = _BETWEEN_WORDS.split(text.strip())
    is_talk = letters(first) in _EVERYDAY.split() and letters(first) not in _CALLS
    return " ".join(["hey", *rest]) if is_talk else text


def objection(phrase: str, may_be_foreign: bool = False) -> str | None:
    """Why `phrase` will not do as a typed wake word."""
    spelling, words = letters(phrase), [*filter(None, map(letters, _BETWEEN_WORDS.split(phrase)))]
    syllables = sum(len(re.findall(r"[aeiouy]+", re.sub(r"(?<=..[^l])e$", "", w))) for w in words)
    if len(spelling) > LONGEST:
        return f"is too long: keep to {LONGEST} letters"
    if re.search(r"\d", spelling):
        return "has digits: write them as words"
    if not spelling.isascii():
        lacking = "has letters that the recogniser cannot write: teach it with `voiced learn`"
        return None if may_be_foreign else lacking
    if len(spelling) < _SHORTEST or syllables < 2:
        return "is too short to be told from other talk: try a longer name, or 'hey' before it"
    if set(words) <= set(_EVERYDAY.split()):
        return "is too common in everyday talk: use a name, as in 'hey kitchen'"
    return None
