"""Lets a front end put a file that it holds as text before each program, as `--file` does."""

from ..loader import RulesetText
from . import Engine, EngineBase


class AfterFile(EngineBase):
    """Runs a file's statements at each roll. So the file's `let`s may roll dice, unlike a ruleset's."""

    def __init__(self, engine: Engine, name: str, text: str) -> None:
        super().__init__(engine._environment, None, None)
        self.script = self._environment.parse(self._environment.source_of(text, name))
        self._files = (RulesetText(text, name),)
