"""Sets up a run and evaluates a checked procedure in it: for a roll, a simulation or a file's examples."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from random import Random
from types import GeneratorType
from typing import Any, NamedTuple

from .. import ir
from ..builtins.dice import SUMMED
from ..checker.module import CheckedExample, Module
from ..deadline import timed
from ..errors import DiceError, RollError, wrong_type
from ..host_values import to_plain
from ..limits import Limits, stack_exceeded
from ..render.roll import steps_text
from ..runtime.compile import compile_main
from ..runtime.random import UNSEEDED, FaceSource, GivenFaces, source_from
from ..runtime.state import Advice, Choice, Frame, Mode, RollState
from ..runtime.trace import Tracer
from ..runtime.trampoline import drive
from ..values import Value, charge_for_size, rules_in

Variables = Mapping[str, Any]
NO_VARIABLES: Variables = {}


def checked_variables(variables: Any) -> Variables:
    if variables is None:
        return NO_VARIABLES
    if not isinstance(variables, Mapping):
        error = RollError("The variables must be names with their values.", code="bad_variable")
        raise error.tell_host(wrong_type("a mapping", variables))
    return variables


class _Run(RollState):
    """Connects a roll to the evaluators that `runtime.state` cannot import."""

    limit = "advice"  # the name of the limit that this run's odds queries are charged to
    # The rules that `without_dice` evaluated. That evaluator records neither their branches nor their
    # variables.
    unrolled: Collection[ir.Procedure] = ()

    def make_adviser(self) -> "OddsAdviser":
        return OddsAdviser(self, self.limit)

    def note_input(self, node: ir.Input, depth: int, given: Value | ir.Rollable) -> None:
        key = node.name, node.path
        if isinstance(given, ir.Rollable) and key not in self.inputs:
            readers = [*self.mains, *self.rolling, given._main]
            if self.read_containers:
                readers += [rule.procedure for _, value in self.inputs.values() for rule in rules_in(value)]
            for reader in readers:
                # Checking the cached answer first avoids importing `inputs`.
                if reader.prepared.get("may mislead", True):
                    from .inputs import may_mislead

                    if may_mislead(reader):
                        self._check_programs()
                        break
        self.inputs[key] = depth, given

    def odds_query(self, node: ir.OddsQuery, frame: Frame) -> Value:
        if not self.asked_odds:  # the odds engine reads variables without noting them here
            self._check_programs()
        return super().odds_query(node, frame)

    def _check_programs(self) -> None:
        from .inputs import inputs_roll, refuse_misleading

        for main in self.mains if inputs_roll(self.mains, self.variables, self.limits) else ():
            refuse_misleading(main, self.variables, self.limits)

    def without_dice(self, argument: Any) -> Value:
        from ..runtime.diceless import value_without_dice
        from .inputs import readable

        for procedure in {rule.procedure for rule in rules_in(argument)}.difference(self.unrolled):
            self.unrolled = [*self.unrolled, procedure]
            self.inputs = readable(procedure, self.variables, self.limits) | self.inputs
        return value_without_dice(self, argument)


def new_run(
    limits: Limits,
    variables: Variables = NO_VARIABLES,
    source: FaceSource = UNSEEDED,
    mains: Sequence[ir.Procedure] = (),
    mode: Mode = "roll",
    clocked: bool = False,
) -> _Run:
    """`mains` are the procedures that will read the variables. A `clocked` run obeys `time_limit`."""
    run = (timed(_Run) if clocked else _Run)(limits, variables, source, mains)
    if mode == "simulate":
        run.mode, run.memos, run.log = mode, defaultdict(dict), deque(maxlen=0)
    elif mode == "resumable":
        run.mode, run.stack = mode, []
    return run


def evaluate(run: RollState, main: ir.Procedure) -> Value:
    """The procedure's value. If the run was suspended at a choice, it goes on from there."""
    try:
        if run.stack:
            run.watch()
            value = drive(None, run.stack)
        else:
            body, frame, cost = main.prepared.get(run.mode) or compile_main(main, run.mode)
            if not main.only_adds and run.mode != "simulate":
                run.watch()
            run.steps -= cost
            if run.steps < 0:
                run.run_out()
            run.frame = frame = frame[:]
            if type(value := body(frame, run)) is GeneratorType:
                value = drive(value, run.stack)
        if run.steps < 0:
            run.run_out()
        if run.read_containers:
            # A host's field that is not a valid value must raise now, and not when the result is read.
            for part in (value, *(run.closing or ())):
                charge_for_size(run, part)
                to_plain(part)
        if run.answers or run.given:
            run.check_all_used()
    except DiceError as error:
        error.at(main.span)
        raise
    except RecursionError:
        raise stack_exceeded(main.span) from None
    finally:
        if run.watching:
            SUMMED.reset(run.watching)
            run.watching = None
    return value


@contextmanager
def _unwatched() -> Iterator[None]:
    """Stops recording which dice are summed, so that the odds engine's reads do not count as the roll's."""
    outer = SUMMED.set(None)
    try:
        yield
    finally:
        SUMMED.reset(outer)


class OddsAdviser:
    """Answers a run's `chance`, `mean` and choices with the odds engine, which is imported on first use.

    A roll's queries share one `advice` limit. In an example, each query has a whole `odds` limit.
    """

    def __init__(self, run: RollState, limit: str) -> None:
        from .inputs import inputs_roll

        self._limits, self._limit, self._variables = run.limits, limit, run.variables
        self._inputs_roll = inputs_roll(run.mains, run.variables, run.limits)
        self._start_afresh()

    def _start_afresh(self) -> None:
        from ..probability.bodies import Bodies
        from ..probability.budget import Budget
        from ..probability.solver import BestPlay, Figures

        self._budget = timed(Budget)(self._limits, self._variables, None, self._limit)
        bodies = Bodies(self._budget, self._inputs_roll)
        self._budget.figure, self._best_play = Figures(bodies).of, BestPlay(bodies)
        self._for_odds: Callable[[Any], Any] = cache(bodies.alone)
        self._remembered_steps = 0

    @_unwatched()
    def figure(self, node: ir.OddsQuery, frame: Frame) -> Value:
        if self._limit == "odds":
            self.next_roll()
        try:
            return self._budget.figure(self._for_odds(node), self._names(node, frame))
        except DiceError as error:
            raise error.at(node.span) from error.__cause__

    @_unwatched()
    def advice(self, choice: Choice) -> Advice:
        if self._limit == "odds":
            self.next_roll()
        node, frame, _, options = choice
        try:
            return self._best_play.advice(self._for_odds(node), self._names(node, frame), options)
        except DiceError as error:
            return Advice((None,) * len(options), None, False, error.at(node.span))

    def _names(self, node: ir.Expression, frame: Frame) -> dict[int, Value]:
        """The values of the node's free variables."""
        from ..probability import costs

        self._budget.charge(costs.LOOKUP * len(ir.free_slots(node)))
        return {slot: frame[slot] for slot in ir.free_slots(node)}

    def next_roll(self) -> int:
        """Resets the budget and returns the steps spent.

        The memo tables are dropped if they have grown large.
        """
        spent = self._budget.renew()
        self._remembered_steps += spent
        if self._remembered_steps > max(self._limits.odds, self._limits.advice):
            self._start_afresh()
        return spent


class ExampleResult(NamedTuple):
    """The result of one example.

    If the example failed, `error` says why, and `dice` shows what was rolled.
    """

    title: str
    line: int
    error: DiceError | None = None
    dice: str = ""

    @property
    def passed(self) -> bool:
        return self.error is None


def run_examples(module: Module, limits: Limits) -> tuple[ExampleResult, ...]:
    return tuple([run_example(example, limits) for example in module.examples])


def run_example(example: CheckedExample, limits: Limits) -> ExampleResult:
    node, given = example.node, None if example.faces is None else GivenFaces(example.faces, None)
    # Without scripted dice the seed is fixed, so that an example passes always or never.
    run = new_run(limits, source=given.draw if given else source_from(Random(0)), clocked=True)
    run.given, run.answers = given, [answer.value for answer in node.choices]
    run.limit = "odds"
    try:
        evaluate(run, example.rule)
    except DiceError as error:
        dice = steps_text(Tracer(run.log, run.summed).tree(node.span, None))
        return ExampleResult(node.title, node.span.line, error, dice)
    return ExampleResult(node.title, node.span.line)
