"""A language for tabletop dice rules: write a rule once, roll it, get its exact odds, test it.

The names in `__all__` are the public API. Every module below this one is private.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING, Any

from .api import Engine, Ruleset
from .api.program import Program
from .api.result import Result
from .api.run import ExampleResult
from .dialects import Dialect
from .errors import CheckError, Code, DiceError, DiceWarning, LimitError, ParseError, RollError
from .escaping import StyleName as Style
from .escaping import escape
from .limits import Limits
from .render.roll import View
from .source import Source, Span
from .syntax.nodes import Node as SyntaxNode
from .syntax.nodes import Script
from .trace import Die, Face, Figure, Node, Roll, Step

if TYPE_CHECKING:
    from .api.message import Message
    from .api.odds import Odds
    from .api.pending import NeededDie, Option, Pending
    from .api.rules import Entry, Kind, Parameter, Rule, RuleDescription, reference
    from .api.sweep import Sweep
    from .render.model import RollView
    from .render.rows import OddsView, SweepView
    from .session import Reply, Session
    from .session.saving import Saved

__version__ = "0.1.0"
__all__ = [
    "CheckError",
    "Code",
    "Dialect",
    "DiceError",
    "DiceWarning",
    "Die",
    "Engine",
    "Entry",
    "ExampleResult",
    "Face",
    "Figure",
    "Kind",
    "LimitError",
    "Limits",
    "Message",
    "NeededDie",
    "Node",
    "Odds",
    "OddsView",
    "Option",
    "Parameter",
    "ParseError",
    "Pending",
    "Program",
    "Reply",
    "Result",
    "Roll",
    "RollError",
    "RollView",
    "Rule",
    "RuleDescription",
    "Ruleset",
    "Saved",
    "Script",
    "Session",
    "Source",
    "Span",
    "Step",
    "Style",
    "Sweep",
    "SweepView",
    "SyntaxNode",
    "View",
    "compile",
    "escape",
    "load",
    "loads",
    "odds",
    "parse",
    "reference",
    "resume",
    "roll",
    "roll_inline",
    "simulate",
    "start",
    "sweep",
    "translate",
]

_default = Engine()
compile = _default.compile
load = _default.load
loads = _default.loads
odds = _default.odds
parse = _default.parse
resume = _default.resume
roll = _default.roll
roll_inline = _default.roll_inline
simulate = _default.simulate
start = _default.start
sweep = _default.sweep
translate = _default.translate

# These names are imported at their first use, since a plain roll needs none of them.
_LAZY = {
    "api.message": ("Message",),
    "api.odds": ("Odds",),
    "api.pending": ("NeededDie", "Option", "Pending"),
    "api.rules": ("Entry", "Kind", "Parameter", "Rule", "RuleDescription", "reference"),
    "api.sweep": ("Sweep",),
    "render.model": ("RollView",),
    "render.rows": ("OddsView", "SweepView"),
    "session": ("Reply", "Saved", "Session"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _LAZY.items():
            if name in names:
                return getattr(_import_module(f".{module}", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
