"""Asks the user at the terminal for a roll's choices, and for the faces of the dice that they throw."""

import re
import unicodedata
from itertools import takewhile

from .. import Pending, Result, RollError, escaping
from ..render.model import best_first, worth_text
from ..render.roll import IncrementalRenderer
from ..render.tables import aligned
from . import console
from .console import UsageError
from .settings import parse_faces

_MOST_LISTED = 10
_BEST_FEW = 5
_NUMBER = re.compile(r"-?[0-9][0-9./]*")


class Asker:
    """Asks the questions of one roll. Ctrl-D gives the roll up. With `best`, it takes the best option."""

    def __init__(self, best: bool) -> None:
        self._best, self._renderer = best, IncrementalRenderer(console.style())

    def finish(self, roll: Pending | Result) -> Result:
        while isinstance(roll, Pending):
            roll = self(roll)
        return roll

    def __call__(self, pending: Pending) -> Pending | Result:
        """Shows what is new in the roll, asks one question, and returns the roll after the answer."""
        menu = None if pending.question is None else Menu(pending)
        if self._best and menu and menu.best is not None:
            return pending.answer(menu.best + 1, advised=True)
        lines = self._renderer.so_far(pending.so_far())
        if menu:
            self._renderer.asked = True
            lines += [escaping.plain(pending.question or ""), *menu.lines()]
        else:
            faces = enumerate(pending.needs[0].named_faces, 1)
            lines += [f"  {place}. {escaping.plain(face)}" for place, face in faces]
        for line in lines:
            print(line)
        while True:
            try:
                return pending.answer(menu.ask() + 1) if menu else _ask_faces(pending)
            except UsageError as error:
                console.note(f"error: {error}")

    def summary(self, result: Result) -> str:
        """The part of the finished roll that the user has not seen yet."""
        if not (self._renderer.begun or self._renderer.asked):
            return result.render(console.style())
        return "\n".join(self._renderer.rest(result.roll_view()))


def _ask_faces(pending: Pending) -> Pending | Result:
    """Asks for the faces of the next dice that are all of one kind. The user may type fewer."""
    die = pending.needs[0]
    count = len(list(takewhile(die.__eq__, pending.needs)))
    faces = parse_faces(_read_answer(f"Throw {count}{die.notation}: "))
    if len(faces) > count:
        raise UsageError(f"that is {len(faces)} faces, and the roll needs only {count} now")
    try:
        return pending.supply(faces, partial=True) if faces else pending
    except RollError as error:
        if error.code != "wrong_faces":
            raise
        raise UsageError(error.message) from None


def _read_answer(prompt: str) -> str:
    print(prompt, end="", flush=True)  # `input` would send its prompt to standard error
    try:
        return input()
    except EOFError:
        raise KeyboardInterrupt from None
    except UnicodeDecodeError:
        raise UsageError("that line is not in the terminal's encoding") from None


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s,()\[\]]+", unicodedata.normalize("NFKC", text).casefold())


class Menu:
    """Lists a question's options, and finds the one that a typed answer means.

    If any option starts with a number, the list is not numbered, so that a typed `3` has only one meaning.
    """

    def __init__(self, pending: Pending) -> None:
        self._pending, options = pending, pending.options
        self._texts = [escaping.plain(option.text) for option in options]
        self._words = [_words(option.text) for option in options]
        self._worths, self._goal = [option.worth for option in options], escaping.plain(pending.goal)
        self._numbered = not any(words and _NUMBER.fullmatch(words[0]) for words in self._words)
        self.best = next((index for index, option in enumerate(options) if option.best), None)

    def lines(self, in_full: bool = False) -> list[str]:
        shown = list(range(len(self._texts)))
        if len(shown) > _MOST_LISTED:
            shown = best_first(shown, self._worths, self.best)[: None if in_full else _BEST_FEW]
        rows = aligned([self._cells(index) for index in shown], left=3)
        marks = ["  (best)" if index == self.best else "" for index in shown]
        lines = [f"  {row}{mark}".rstrip() for row, mark in zip(rows, marks, strict=True)]
        if len(shown) < len(self._texts):
            lines.append(f"  ... {len(self._texts) - len(shown):,} more; ? lists them all")
        if self._pending.why_no_best:
            lines.append(f"  None is known to be best. {escaping.plain(self._pending.why_no_best)}")
        return lines

    def _cells(self, index: int) -> list[str]:
        worth = worth_text(self._worths[index], self._pending.figure == "chance", self._goal)
        cells = [self._texts[index], worth]
        return [f"{index + 1}.", *cells] if self._numbered else cells

    def _prompt(self) -> str:
        if sorted(self._texts) == ["no", "yes"]:
            wanted = "y or n"
        elif self._numbered:
            wanted = f"1 to {len(self._words)}"
        elif any(len(words) > 1 and all(map(_NUMBER.fullmatch, words)) for words in self._words):
            wanted = "Type the dice, or none" if ["none"] in self._words else "Type the dice"
        else:
            wanted = "Type one of them"
        return f"{wanted}: " if self.best is None else f"{wanted} (Enter takes the best): "

    def ask(self) -> int:
        """Returns the index of the option that the user types, or of the best one if several match."""
        while (typed := _read_answer(self._prompt()).strip()) == "?":
            print("\n".join(self.lines(in_full=True)))
        if not typed:
            if self.best is None:
                raise UsageError("an answer is needed")
            print(f"  {self._texts[self.best]}")
            return self.best
        words = _words(typed)
        if self._numbered and len(words) == 1 and words[0].isdecimal():
            found = [index for index in range(len(self._words)) if str(index + 1) == words[0]]
        else:
            found = self._named(words or ["none"])
        if not found:
            raise UsageError(f"`{typed}` is none of the options")
        return best_first(found, self._worths, self.best)[0]

    def _named(self, words: list[str]) -> list[int]:
        """The options that have exactly these words, in any order. A unique prefix also names an option."""
        options = list(enumerate(self._words))
        found = [index for index, option in options if option == words]
        found = found or [index for index, option in options if sorted(option) == sorted(words)]
        if found:
            return found
        # Numbers must be typed in full: `1` does not select `12`, and `4 4` does not select `4 4 4`.
        start = " ".join(words) + (" " if _NUMBER.fullmatch(words[-1]) else "")
        started = [index for index, option in options if " ".join(option).startswith(start)]
        if len(started) != 1 or all(map(_NUMBER.fullmatch, self._words[started[0]])):
            return []
        return started
