"""`Result`: reads a finished run, and gives its value, its dice, its trace, its renderings and its JSON."""

from collections.abc import Callable
from fractions import Fraction
from types import SimpleNamespace
from typing import Any, TypeVar, cast

from ..builtins.dice import Dice
from ..errors import DiceWarning
from ..escaping import StyleName
from ..host_values import native, to_json, to_plain
from ..limits import stack_exceeded, within_stack
from ..render import Renderable
from ..render.model import RollView, said_in
from ..render.roll import View, brief, render_roll
from ..runtime.state import Course, RollState
from ..runtime.trace import Tracer, label_totals, physical_dice, sides_by_place, variables_read
from ..trace import Die, Step, node_json
from ..values import Value, as_number, as_truth, literal, parts_in, rules_in

_T = TypeVar("_T")
_LOG_READERS = physical_dice, label_totals, sides_by_place, variables_read


class Result(Renderable):
    """One roll. Rolling only logs what happened; the trace is built when it is asked for."""

    __slots__ = ("_closing", "_pickled", "_program", "_run", "_value")

    def __init__(self, program: Any, run: RollState, value: Value) -> None:
        """`program` is a `Program`. Importing that class here would be circular."""
        self._program, self._run, self._value = program, run, value
        self._closing = run.closing if program._module.ends_in_comparison else None
        # A run cannot be pickled, so an unpickled result has what was read from its run here instead.
        self._pickled: dict[Any, Any] | None = None
        if run.asked_odds:  # the odds may have read any variable, on any branch
            from .inputs import readable

            run.inputs = readable(program._main, run.variables, run.limits)
        run.adviser = None  # free the adviser, whose memo tables may be large

    @property
    @within_stack
    def value(self) -> Any:
        """The value, as a plain value."""
        return to_plain(self._value, self._run.limits)

    @property
    def total(self) -> int | Fraction | None:
        """The left side's number if the text ends in a comparison, else the value as a number."""
        try:  # `within_stack` is inlined here, to save a call on every roll
            if self._closing:
                return as_number(self._closing[0])
            value = self._value
            return value if type(value) is int else value.sum if type(value) is Dice else as_number(value)
        except RecursionError:
            raise stack_exceeded() from None

    @property
    @within_stack
    def success(self) -> bool | None:
        """The value as a truth."""
        verdict = as_truth(self._value)
        return None if verdict is None else verdict.holds

    @property
    def faces(self) -> tuple[int | Fraction, ...]:
        """Every face in the order rolled. Given as `dice`, they replay the roll."""
        return tuple(self._run.faces)

    @property
    def choices(self) -> tuple[int, ...]:
        """Each answer in the order made, as an option's place from 1. With `faces`, they replay the roll."""
        return tuple(self._run.choices)

    @property
    def warnings(self) -> tuple[DiceWarning, ...]:
        return tuple(self._program.warnings)

    @property
    def dice(self) -> tuple[Die, ...]:
        """Each die that was thrown, once, for drawing them."""
        return self._from_log(physical_dice)

    @property
    def labels(self) -> dict[str, int | Fraction]:
        """Each label's subtotal."""
        return dict(self._from_log(label_totals))

    @within_stack
    def _from_log(self, read: Callable[[Any], _T]) -> _T:
        """Applies one of the `_LOG_READERS` to the log."""
        return cast("_T", self._pickled[read]) if self._pickled else read(self._run.log)

    @property
    @within_stack
    def trace(self) -> Step:
        """The steps of the roll, as a tree. It reveals no more of the variables and files than `to_dict`."""
        if self._pickled:
            return cast("Step", self._pickled["trace"])
        program, run = self._program, self._run
        # Dice in the final value count as summed, since the result gives their totals.
        summed = None if run.summed is None else [*run.summed, *parts_in(self._value, Dice)]
        tracer = Tracer(run.log, summed)
        if run.inputs or program._files:
            from .storing import hidden_from_trace

            tracer = Tracer(run.log, summed, *hidden_from_trace(program, run.inputs, self._course(), run.log))
        tracer.limits = run.limits
        return tracer.tree(program.script.span, self.value, program._main)

    def _course(self) -> Course | None:
        """The branches that the roll took, or `None` if it asked for odds, which depend on every branch."""
        from .inputs import walk_rules

        if self._run.asked_odds:
            return None
        # The host may call these rule values later, so any of their branches may run.
        rules = [rule.procedure for rule in rules_in(self._value)]
        unnoted = walk_rules([*rules, *getattr(self._run, "unrolled", ())], lambda rule: True)
        return Course({*self._run.taken, *unnoted}, self._run.got)

    @property
    @within_stack
    def said(self) -> tuple[str, ...]:
        """The lines that `say` gave, in order, except in discarded attempts."""
        return tuple(said_in(self.trace))

    @property
    @within_stack
    def verdict(self) -> str:
        """The line that sums up the roll: a line from `say`, or else the total, the success or the value."""
        return self.roll_view().verdict

    @property
    def remark(self) -> str | None:
        """What follows `#` at the end of the text."""
        return cast("str | None", self._program._remark)

    @within_stack
    def render(self, style: StyleName = "text", max_length: int | None = None, view: View = "summary") -> str:
        """The roll as `"text"`, `"markdown"`, `"html"` or `"ansi"`, in `max_length` UTF-16 units at most.

        `view` is `"summary"`, `"line"`, `"steps"` or `"result"`.
        """
        return render_roll(self.roll_view(), view, style, native(max_length))

    def roll_view(self) -> RollView:
        """The data that a front end lays out."""
        closing, program = self._closing, self._program
        variables = self._from_log(variables_read) if self._pickled or program._main.reads_inputs else {}
        compared = closing and (to_plain(closing[0]), closing[1], to_plain(closing[2]))
        return RollView(program._echo, program._remark, self.trace, program._input_spans, compared, variables)

    @within_stack
    def to_dict(self, *, whole_files: bool = False) -> dict[str, Any]:
        """The result, and what `resume` needs, as JSON values.

        It holds only the parts of the program's files that the roll reached, unless `whole_files` is set.
        """
        from .storing import for_resume

        view, run = self.roll_view(), self._run
        stored = for_resume(self._stored(whole_files), run.faces, run.choices, run.advised, self._point())
        return {
            "value": to_json(self.value),
            "total": to_json(self.total),
            "success": self.success,
            "faces": stored["faces"],
            "trace": node_json(view.root),
            "labels": to_json(self.labels),
            "warnings": [str.__str__(warning) for warning in self.warnings],
            "said": to_json(list(said_in(view.root))),
            "verdict": to_json(view.verdict),
            "remark": self.remark and to_json(self.remark),
            **stored,
        }

    def _stored(self, whole_files: bool = False) -> dict[str, Any]:
        from copy import deepcopy

        from .inputs import as_variables
        from .storing import stored_program

        if self._pickled:
            return dict(deepcopy(self._pickled["stored"]))
        variables = as_variables(self._program._main, self._run.inputs, course := self._course())
        return stored_program(self._program, variables, course, whole_files)

    def _point(self) -> list[Any]:
        """The data that the checksum covers. It holds no display text, so rewording breaks no stored roll."""
        total, sides = self.total, self._from_log(sides_by_place)
        return [self.faces, self.choices, sides, self.value, [] if total is None else total]

    @within_stack
    def __repr__(self) -> str:
        return f"<Result {brief(self.value)}>"

    @within_stack
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self.faces)

    def _identity(self) -> tuple[Any, ...]:
        outcome = repr(self.success), literal(self._value), self.total
        return self._program._echo, self.faces, self.choices, outcome

    @within_stack
    def __getstate__(self) -> tuple[None, dict[str, Any]]:
        """Stand-ins replace the program and the run, which may hold a host's functions."""
        shown = {name: getattr(self._program, name) for name in ("_echo", "_input_spans", "_remark")}
        rolled = {name: getattr(self._run, name) for name in ("faces", "choices", "advised", "limits")}
        read = {reader: self._from_log(reader) for reader in _LOG_READERS}
        return None, {
            "_program": SimpleNamespace(**shown, warnings=self.warnings),
            "_run": SimpleNamespace(**rolled),
            "_value": dice_as_totals(self._value),
            "_closing": dice_as_totals(self._closing),
            "_pickled": {"trace": self.trace, "stored": self._stored(), **read},
        }


def dice_as_totals(value: Value) -> Value:
    """The value with each `Dice` in it replaced by its total."""
    kind = type(value)
    if kind is tuple:
        return tuple([member if type(member) is int else dice_as_totals(member) for member in value])
    if isinstance(value, dict):
        return kind(
            {name: field if type(field) is int else dice_as_totals(field) for name, field in value.items()}
        )
    return value.total if getattr(value, "kind", None) == "dice" else value
