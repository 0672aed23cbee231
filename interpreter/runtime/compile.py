"""Compiles each procedure of the IR, once, to closures that take a frame and a run and return a value.

Steps are charged a block at a time: the compiler adds up what a body can cost, and a call or loop pays that.
A node that may recurse without bound is said to *nest*, and runs on the `trampoline`.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain, takewhile
from operator import itemgetter
from types import GeneratorType
from typing import Any, NamedTuple, assert_never

from .. import ir
from ..builtins.dice import Dice
from ..builtins.functions import FUNCTIONS
from ..builtins.modifiers import STEPS_PER_DIE
from ..builtins.operators import NOT
from ..builtins.registry import Reads, listed
from ..builtins.structures import INDEX, LIST, SAY_ROLLS, SAY_ROLLS_HINT, options_of, repetitions
from ..errors import DiceError, RollError
from ..ir import Expression
from ..values import (
    FALSE,
    TRUE,
    RuleValue,
    Truth,
    Value,
    bounded,
    callable_rule,
    charge_for_size,
    members,
    number,
)
from .shortcuts import cached, memoized, operation_closure
from .state import Choice, Evaluate, Frame, Mark, Mode, Origin, RollState, Run, Stopped, holds_at, located
from .trampoline import Store, Waiting, drive, driven, followed_by, following, later, sequence

EVENT_COST = 8  # the steps to build and render one node of the trace
_FIRST_SPARE_SLOT = 1 << 30  # in a frame that is a dict, past the slots of any procedure


class CompiledRule(NamedTuple):
    """Each call passes `evaluate` a copy of `frame` with the arguments filled in, and pays `cost` steps."""

    evaluate: Evaluate
    frame: Frame
    cost: int


Prepared = tuple[CompiledRule, dict[int, tuple[Store, int]]]  # a body, and each default with its cost


def compile_main(main: ir.Procedure, mode: Mode) -> CompiledRule:
    """Compiles a program's main procedure, and caches the result in `main.prepared` under the mode."""
    assert main.body is not None
    logs = mode != "simulate"
    main.only_adds = not main.callees and all(map(_is_arithmetic, ir.walk(main.body)))
    tracks = logs and not main.only_adds and _may_keep_from_list(main)
    compiler = _with_options(logs, tracks, mode == "resumable")
    main.prepared[mode] = body = compiler.for_call(main)
    return body


def _is_arithmetic(node: Expression) -> bool:
    return type(node) in (ir.DiceTerm, ir.Const, ir.Input, ir.Label) or ir.reads_numbers(node)


def compiled(compiler: "Compiler", node: Expression) -> tuple[Evaluate, int]:
    """The closure for a node that throws no dice, and its cost. Its frame must be a dict."""
    compiler.deep, compiler.size = bool(ir.effects(node) & ir.NESTS), _FIRST_SPARE_SLOT
    evaluate, cost = compiler.apart(node)
    return driven(evaluate) if compiler.deep else evaluate, cost


@cache
def _with_options(logs: bool, tracks: bool, pauses: bool) -> type["Compiler"]:
    """A compiler class with these options. It is a class since procedures cache their closures by class."""
    options = {"logs": logs, "tracks": tracks, "pauses": pauses, "memoizes": not logs}
    return type("Compiler", (Compiler,), options)


def _may_keep_from_list(main: ir.Procedure) -> bool:
    """Whether `main`, or a rule that it calls or makes, uses `keep` or `drop` on anything but a dice term."""
    rules, seen = [main], {main}
    for rule in rules:
        if "keeps" not in rule.prepared:
            rule.prepared["keeps"] = any(
                type(node) is ir.Modify and node.modifiers.ranks and type(node.operand) is not ir.DiceTerm
                for root in filter(None, (rule.body, *rule.defaults.values()))
                for node in ir.walk(root)
            )
        if rule.prepared["keeps"]:
            return True
        reached = set(rule.callees)
        if rule.has_rule_values and rule.body:
            reached.update(filter(None, map(ir.rule_made_by, ir.walk(rule.body))))
        rules += reached - seen
        seen |= reached
    return False


class _Tracked(ir.Block):
    """Wraps an expression to record its `Origin`: for `slot`, or if that is `None`, for a list's member."""

    slot: int | None


class Compiler:
    """Compiles one procedure. The odds engine subclasses it, with all four options off."""

    logs = False  # record the events that the trace is built from
    # Record each value's `Origin` too, so that the dice behind a list's dropped members show as dropped.
    # The frame is then twice as long, and the origin of slot `n` is in slot `~n`.
    tracks = False
    pauses = False  # run every node that rolls on the trampoline, so that a choice can suspend the roll
    memoizes = False  # keep the results of the parts without dice from one roll to the next

    cost = 0  # the steps of the block that is being compiled
    deep = False  # whether anything in the procedure may recurse without bound
    size = 0  # the size of the frame, including its spare slots
    _read: set[int] | None = None  # the slots that the innermost tracked expression reads

    @classmethod
    def for_call(cls, rule: ir.Procedure, given: tuple[int, ...] = ()) -> CompiledRule:
        """The rule, for a call that fills the `given` slots. All calls share its body and its defaults."""
        prepared: Prepared | None = rule.prepared.get(cls)
        if prepared is None:
            prepared = rule.prepared[cls] = cls.prepare(rule)
        body, defaults = prepared
        if not defaults:
            return body
        frame, cost, lets = body.frame[:], body.cost, []
        for slot in sorted(defaults.keys() - given):
            default, (store, its_cost) = rule.defaults[slot], defaults[slot]
            cost += its_cost
            if type(default) is ir.Const:
                frame[slot] = default.value
            else:
                lets.append(store)
        return CompiledRule(sequence(lets, body.evaluate), frame, cost)

    @classmethod
    def prepare(cls, rule: ir.Procedure) -> Prepared:
        return cls().rule(rule)

    def rule(self, rule: ir.Procedure) -> Prepared:
        assert rule.body is not None
        self.deep, self.size = rule.deep, rule.size
        # A rule without dice or variables is memoized whole, by its caller.
        self.memoizes = self.memoizes and (rule.rolls or rule.reads_inputs)
        defaults = {}
        for slot, default in rule.defaults.items():
            self.cost = 0
            defaults[slot] = self.let(ir.Let(slot, default)), self.cost
        evaluate, cost = self.apart(rule.body)
        frame: Frame = [None] * (2 * self.size if self.tracks else self.size)
        return CompiledRule(evaluate, frame, cost + (self.size >> 3)), defaults

    def compile(self, node: Expression) -> Evaluate:
        """The node's closure. Its steps are added to `cost`."""
        if self.tracks:
            if type(node) is _Tracked:
                return self._with_origin(node)
            node = self._with_tracked_operands(node)
        self.cost += 1
        if (self.deep or self.pauses) and isinstance(
            node, (ir.Apply, ir.DiceTerm, ir.Modify, ir.Call, ir.Force)
        ):
            evaluate = self._spilled(node)
        else:
            evaluate = self._closure(node)
        if self.memoizes and type(node) in (ir.Call, ir.OddsQuery) and self._is_memoized(node):
            return memoized(evaluate, ir.free_slots(node))
        return evaluate

    def _spilled(self, node: Expression) -> Evaluate:
        """If any operand nests, spills the operands to spare slots, where the usual closure reads them."""
        parts, lets = list(ir.children(node)), []
        if not any(map(self.nests, parts)):
            return self._closure(node)
        for place, part in enumerate(parts):
            if type(part) not in (ir.Const, ir.Local):
                is_total = part.kind == "dice" and ir.reads_numbers(node) and not self.nests(part)
                evaluate = self.as_number(part) if is_total else self.compile(part)
                lets.append((slot := self.spare_slot(), evaluate, None))
                parts[place] = ir.Local(part.span, slot, "number" if is_total else part.kind)
        self.cost -= len(lets)  # reading them back is free, so that a resumable roll takes no more steps
        return sequence(lets, self._closure(ir.with_children(node, parts)))

    def _closure(self, node: Expression) -> Evaluate:
        match node:
            case ir.Const():
                value = node.value
                return lambda frame, run: value
            case ir.Local():
                slot = node.slot
                return lambda frame, run: frame[slot]
            case ir.Apply():
                return self.apply(node)
            case ir.DiceTerm():
                return self.roll(node)
            case ir.Modify():
                return self.modify(node)
            case ir.Input():
                return self.input(node)
            case ir.Call():
                return self.call(node)
            case ir.Block():
                return self.block(node)
            case ir.If():
                return self.conditional(node)
            case ir.Comprehension():
                return self.each(node)
            case ir.Repeat():
                return self.repeat(node)
            case ir.Choose():
                return self.choose(node)
            case ir.Label():
                self.cost += EVENT_COST + len(node.word)
                return self.logged(node.operand, node, node.unless)
            case ir.OddsQuery():
                return lambda frame, run: run.odds_query(node, frame)
            case ir.Flow():
                return self.flow(node)
            case ir.Jump():
                return self.jump(node)
            case ir.Force():
                return self.force(node)
            case _:
                assert_never(node)

    def nests(self, node: Expression) -> bool:
        if not (self.deep or self.pauses):
            return False
        if type(node) is ir.Call and self._is_memoized(node):
            return False
        return bool(ir.effects(node) & (ir.NESTS | ir.ROLLS if self.pauses else ir.NESTS))

    def _is_memoized(self, node: Expression) -> bool:
        return self.memoizes and not ir.effects(node) & (ir.ROLLS | ir.READS_INPUTS)

    def spare_slot(self) -> int:
        self.size += 1
        return self.size - 1

    def apart(self, node: Expression, event: object = None) -> tuple[Evaluate, int]:
        """Compiles a node that may not run exactly once. Its cost is returned, and not added to `cost`."""
        before, self.cost = self.cost, 0
        evaluate = self.logged(node, event) if event else self.compile(node)
        cost, self.cost = self.cost, before
        return evaluate, cost

    def logged(
        self, node: Expression, event: object, unless: Callable[[Value], bool] | None = None
    ) -> Evaluate:
        """Compiles a node whose value is logged as this event."""

        def log(frame: Frame, run: Run, start: int, value: Value) -> None:
            if not (unless and unless(value)):
                run.log.append((event, start, value))

        evaluate = self.compile(node)
        return followed_by(evaluate, log) if self.logs else evaluate

    def finished(self, node: Expression) -> Evaluate:
        """Compiles a node to a closure that never returns a generator."""
        return driven(self.compile(node)) if self.nests(node) else self.compile(node)

    def as_number(self, node: Expression) -> Evaluate:
        """Compiles an operand that is read only as a number."""
        if type(node) is not ir.DiceTerm or not node.term or not node.term.plain:
            evaluate = self.compile(node)
            return (lambda frame, run: evaluate(frame, run).total) if node.kind == "dice" else evaluate
        self.cost += EVENT_COST + 1
        die, count, cost, logs = node.term.die, node.term.count, node.term.cost, self.logs
        is_single = count == 1 and die.listed is None

        def total(frame: Frame, run: RollState) -> Value:
            """Adds up unmodified dice. No `Dice` object is built, so only their faces are logged."""
            try:
                first = len(run.faces)
                if (
                    is_single
                    and first < run.limits.dice
                    and run.steps >= cost
                    and (faces := run.source(die, 1))
                ):
                    run.steps -= cost  # this is `run.draw`, inlined for one die
                    run.faces.append(value := faces[0])
                else:
                    value = sum(faces := run.draw(die, count, cost))
                if logs:
                    run.log.append((node, run.first_id + first, faces))
                return value if value < run.small else bounded(run, value)
            except DiceError as error:
                error.at(node.span)
                raise

        return total

    def input(self, node: ir.Input) -> Evaluate:
        name, direct, logs = node.name, not node.path, self.logs
        key, event = (name, node.path), Mark("read", node.span)
        self.cost += 2 + 2 * len(node.path) + (0 if name.isascii() else EVENT_COST)

        def evaluate(frame: Frame, run: RollState) -> Value:
            value = run.variables.get(name) if direct else None
            if type(value) is not int or not -run.small < value < run.small:
                value, path = run.supplied(node)
                if type(value) is ir.Procedure:
                    value = self._roll_variable(node, value, run)
                value = run.fields(node, value, path) if path else value
            elif logs:
                run.inputs[key] = 0, value
            if logs:
                run.log.append((event, 0, value))
            return value

        return evaluate

    def _roll_variable(self, node: ir.Input, rule: ir.Procedure, run: RollState) -> Value:
        """Rolls a variable that is a program, or an input's default. A choice in it cannot be suspended."""
        if not self.logs:
            body, frame, cost = self.for_call(rule)
        elif self.tracks:
            body, frame, cost = _with_options(True, True, False).for_call(rule)
        else:
            body, frame, cost = rule.prepared.get("roll") or compile_main(rule, "roll")
        if self.logs:
            run.watch()
        run.start_rolling(node, rule)
        start = len(run.log)
        try:
            run.charge(cost + EVENT_COST + (len(node.name) >> 2))
            value = drive(body(frame[:], run))
        except DiceError as error:
            raise error.called_from(node.name, node.span) from error.__cause__
        finally:
            run.rolling = run.rolling[:-1]
        if len(run.log) > start:
            run.log.append((node, start, value))
        return value

    def apply(self, node: ir.Apply) -> Evaluate:
        operation = node.operation
        self.cost += operation.cost
        arguments = list(map(self.as_number if ir.reads_numbers(node) else self.compile, node.arguments))
        return operation_closure(self.code(node), node, arguments)

    def code(self, node: ir.Apply) -> Callable[..., Value]:
        """The function that computes the node from the run and the values of its arguments."""
        operation, operate, span = node.operation, node.operation.run, node.span
        if draws := operation.draws:
            self.cost += EVENT_COST

            def draw(run: RollState, source: Value, *others: Value) -> Value:
                deck = source if type(source) is tuple else listed(run, source)
                count, first = draws(len(deck), *others), run.first_id + len(run.faces)
                cards = run.deal(deck, 1 if count is None else count)
                value = cards[0] if count is None else cards
                run.log.append((Mark("draw", span), first, (cards, value, len(deck))))
                return value

            return draw
        if self.logs and operation.reads[0] is Reads.SIFTED and node.kind != "list":
            self.cost += EVENT_COST

            def cancel(run: Run, value: Value, others: Value) -> Value:
                if type(left := operate(run, value, others)) is Dice:
                    run.charge(STEPS_PER_DIE * left.size)
                    run.log.append((Mark("cancel", span), 0, (left, others)))
                return left

            return cancel
        if self.logs and operation in (FUNCTIONS["get"], INDEX):

            def get(run: RollState, record: Value, name: Value, *otherwise: Value) -> Value:
                value = operate(run, record, name, *otherwise)
                if type(name) is str:
                    run.got.setdefault(span, set()).add(name)
                return value

            return get
        if node.closing:

            def closing(run: Run, left: Value, right: Value) -> Value:
                run.closing = (left, operation.name, right)
                return operate(run, left, right)

            return closing
        if self.tracks and operation is LIST:
            return lambda run, *items: _keep_origins(run, operate(run, *items))
        return operate

    def roll(self, node: ir.DiceTerm) -> Evaluate:
        self.cost += EVENT_COST
        known, read = node.term, None if node.term else Mark("read", node.span)
        arguments, make_term, logs = list(map(self.compile, node.arguments)), node.notation.term, self.logs
        varying = max([n for n, it in enumerate(node.arguments, 1) if type(it) is not ir.Const], default=0)

        def evaluate(frame: Frame, run: RollState) -> Value:
            try:
                term = known
                if term is None:
                    values = _values(arguments, frame, run)
                    term = cached(make_term, run, values, varying)
                    run.log.append((read, 0, values))
                dice = run.roll(term, logs)
            except DiceError as error:
                error.at(node.span)
                raise
            if term.symbolic:
                value = dice.symbols(term.die, term.counted)
                run.log.append((node, 0, (dice, value)))
                return value
            if logs:
                run.log.append((node, 0, dice))
            return dice

        return evaluate

    def modify(self, node: ir.Modify) -> Evaluate:
        self.cost += EVENT_COST
        operand, *arguments = map(self.compile, ir.children(node))
        constants = [argument.value for argument in node.arguments if type(argument) is ir.Const]
        fixed, read, make_plan = (
            len(constants) == len(arguments),
            Mark("read", node.span),
            node.modifiers.plan,
        )
        tracks = self.tracks

        def evaluate(frame: Frame, run: RollState) -> Value:
            try:
                before = operand(frame, run)
                values = constants if fixed else _values(arguments, frame, run)
                dice = run.modify(cached(make_plan, run, values), before)
            except DiceError as error:
                error.at(node.span)
                raise
            if tracks and type(before) is tuple:  # a member of a list is identified by its origin
                origins = [(origin,) for origin in _origins_of_members(run, before)]
                dice.ids = [*origins, *dice.ids[len(origins) :]]
            run.log.append((read, 0, values))
            run.log.append((node, 0, dice))
            return dice

        return evaluate

    def let(self, let: ir.Let) -> Store:
        if let.name:
            self.cost += EVENT_COST + (len(let.name) >> 2)
        return (
            let.slot,
            self.compile(self._tracked(let.value, let.slot)),
            let if let.name and self.logs else None,
        )

    def block(self, node: ir.Block) -> Evaluate:
        lets = list(map(self.let, node.lets))
        if node.says and self.logs:
            lets += [(say.slot, self._line(say.line, say), None) for say in node.says]
            lets.sort(key=itemgetter(0))
        result, is_plain = self.compile(node.result), not (self.logs or self.deep)
        opening = self.memoizes and list(takewhile(lambda let: self._is_memoized(let.value), node.lets))
        if not opening:
            return sequence(lets, result, is_plain=is_plain)
        # The `let`s and `require`s before the first die are memoized together.
        rest = ir.Block(node.span, node.lets[len(opening) :], node.result)
        filled = sorted({let.slot for let in opening}.intersection(ir.free_slots(rest)))
        first = sequence(lets[: len(opening)], lambda frame, run: [(s, frame[s]) for s in filled])
        first = memoized(first, ir.free_slots(ir.Block(node.span, opening, ir.Const(node.span, 0))))
        if not filled:  # the opening statements are only checks
            return sequence(
                [(opening[0].slot, first, None), *lets[len(opening) :]], result, is_plain=is_plain
            )
        then = sequence(lets[len(opening) :], result, is_plain=is_plain)

        def evaluate(frame: Frame, run: Run) -> Value:
            for slot, value in first(frame, run):
                frame[slot] = value
            return then(frame, run)

        return evaluate

    def conditional(self, node: ir.If) -> Evaluate:
        logs, branches = self.logs, list[tuple[Any, ...]]()
        otherwise, dearest = self.apart(node.otherwise)
        for test, branch in node.branches:
            then, cost = self.apart(branch)
            dearest = max(dearest, cost)
            negated = type(test) is ir.Apply and test.operation is NOT  # `and` is lowered to negated tests
            self.cost += 2 if negated else 0
            asked = ir.children(test)[0] if negated else test
            slot = asked.slot if type(asked) is ir.Local else None
            wanted = FALSE if negated else TRUE
            branches.append((self.compile(asked), slot, wanted, test, branch, then, len(branches)))
        self.cost += dearest

        def evaluate(frame: Frame, run: RollState, rest: Iterable[Any] = branches) -> Value:
            for condition, slot, wanted, test, branch, then, place in rest:
                if (verdict := condition(frame, run) if slot is None else frame[slot]) is not wanted:
                    if type(verdict) is Truth:
                        continue
                    if type(verdict) is GeneratorType:
                        return waiting(frame, run, verdict, place)
                    if holds_at(verdict, test) is not wanted.holds:
                        continue
                if logs:
                    run.taken[branch] = None
                return then(frame, run)
            if logs:
                run.taken[node.otherwise] = None
            return otherwise(frame, run)

        def waiting(frame: Frame, run: RollState, pending: Waiting, place: int) -> Waiting:
            """Goes on from the branch at `place`, once its condition has a value."""
            verdict = yield pending
            answered = (lambda *_: verdict, *branches[place][1:])
            return evaluate(frame, run, chain([answered], following(branches, place)))

        return evaluate

    def each(self, node: ir.Comprehension) -> Evaluate:
        self.cost += 3
        source, test, tracks = self.compile(node.source), node.condition, self.tracks
        condition, condition_cost = self.apart(test) if test else (None, 0)
        item, cost = self.apart(self._tracked(node.item))

        def evaluate(frame: Frame, run: RollState) -> Waiting:
            if type(whole := source(frame, run)) is GeneratorType:
                whole = yield whole
            try:
                run.charge(len(visited := members(whole)) * (cost + condition_cost))
            except DiceError as error:
                error.at(node.source.span)
                raise
            items, origins = [], iter(_origins_of_members(run, whole)) if tracks else None
            for member in visited:
                frame[node.slot] = member
                if origins:
                    frame[~node.slot] = next(origins, None)
                if condition and test:
                    verdict = condition(frame, run)
                    if not holds_at((yield verdict) if type(verdict) is GeneratorType else verdict, test):
                        continue
                value = item(frame, run)
                items.append((yield value) if type(value) is GeneratorType else value)
            return _new_list(run, node, items, tracks)

        return evaluate if self.nests(node) else driven(evaluate)

    def repeat(self, node: ir.Repeat) -> Evaluate:
        self.cost += EVENT_COST
        if node.word == "times":
            attempt, cost = self.apart(self._tracked(node.attempt))
        else:
            attempt, cost = self.apart(node.attempt, Mark("attempt", node.attempt.span, node.word))
            cost += 2 * EVENT_COST
        count, tracks = self.compile(node.count), self.tracks

        def evaluate(frame: Frame, run: Run) -> Waiting:
            if type(times := count(frame, run)) is GeneratorType:
                times = yield times
            try:
                run.charge((times := repetitions(node.word, times)) * cost)
            except DiceError as error:
                error.at(node.count.span)
                raise
            start, values = len(run.log), []
            for _ in range(times):
                value = attempt(frame, run)
                values.append((yield value) if type(value) is GeneratorType else value)
            if node.word == "times":
                return _new_list(run, node, values, tracks)
            try:
                charge_for_size(run, numbers := tuple(map(number, values)))
            except DiceError as error:
                error.at(node.attempt.span)
                raise
            chosen = numbers.index(max(numbers) if node.word == "best_of" else min(numbers))
            run.log.append((node, start, chosen))
            return values[chosen]

        return evaluate if self.nests(node) else driven(evaluate)

    def _line(self, line: Expression, say: ir.Say | None = None) -> Evaluate:
        """Compiles the text of a question or a `say`. Only the `say` is logged, not its subexpressions."""
        self.cost += EVENT_COST
        words, test = self.finished(line), say and self.finished(say.condition)

        def evaluate(frame: Frame, run: RollState) -> Value:
            if run.saying:  # a `say` is silent in a rule that is called from another `say` or a question
                return None
            run.saying, start, thrown = True, len(run.log), len(run.faces)
            silent = say and test and not holds_at(test(frame, run), say.condition)
            text = None if silent else words(frame, run)
            if len(run.faces) > thrown:
                raise RollError(SAY_ROLLS, line.span, SAY_ROLLS_HINT, code="invalid")
            run.saying = False
            del run.log[start:]
            if not silent:
                run.taken[line] = None
                if say:
                    run.log.append((say, start, text))
            return text

        return evaluate

    def choose(self, node: ir.Choose) -> Evaluate:
        self.cost += 2 * EVENT_COST
        spare, options_value = self.spare_slot(), self.compile(node.options)
        question = self._line(node.question) if node.question and self.logs else None
        unworded = f"Choose {node.name.strip('_').replace('_', ' ')}."

        def evaluate(frame: Frame, run: RollState) -> Value:
            try:
                options = options_of(frame[spare])
                if len(options) == 1:
                    return options[0]
                if run.saying:
                    raise RollError(SAY_ROLLS, code="invalid")
                run.charge(len(options))
                asked = question(frame, run) if question else unworded
                charge_for_size(run, option := run.choose(Choice(node, frame[:], asked, options)))
            except DiceError as error:
                error.at(node.span)
                raise
            advised = len(run.choices) - 1 in run.advised
            run.log.append((Mark("choice", node.span, asked, advised), len(run.log), option))
            return option

        def pausing(frame: Frame, run: RollState) -> Waiting:
            """Makes the choice. If the roll stops for an answer, this waits and tries again on resuming."""
            steps = run.steps
            try:
                return evaluate(frame, run)
            except Stopped as stop:
                stop.resumable = bool(stop.choice)
                yield _raising(stop)
            run.steps = steps
            return evaluate(frame, run)

        lets = [(spare, options_value, None), (node.slot, pausing if self.pauses else evaluate, None)]
        return sequence(lets, self.compile(node.rest))

    def force(self, node: ir.Force) -> Evaluate:
        self.cost += 2
        operand, compiler, logs = self.compile(node.operand), type(self), self.logs
        slot = node.operand.slot if type(node.operand) is ir.Local else None

        def evaluate(frame: Frame, run: RollState) -> Value:
            rule = operand(frame, run) if slot is None else frame[slot]
            try:
                procedure = (rule if type(rule) is RuleValue else callable_rule(rule)).procedure
                prepared = procedure.prepared.get(compiler)
                body, inner, cost = prepared[0] if prepared else compiler.for_call(procedure)
                run.steps -= cost
                if run.steps < 0:
                    run.run_out()
            except DiceError as error:
                raise error.at(node.span) from None
            if logs:
                run.taken[procedure.body] = None
            inner = [*rule.captured, *inner[len(rule.captured) :]] if rule.captured else inner[:]
            return later(body, inner, run) if procedure.deep else body(inner, run)

        return evaluate

    def flow(self, node: ir.Flow) -> Evaluate:
        """Compiles a `Flow` to a dispatch loop. A jump's closure returns the block to run next."""
        blocks = {block: self.apart(block.body) for block in node.blocks}

        def evaluate(frame: Frame, run: Run, value: Value = node.blocks[0]) -> Value:
            while type(value) is ir.BasicBlock:
                body, cost = blocks[value]
                run.steps -= cost
                if run.steps < 0:
                    located(value.body.span, run.run_out)
                value = body(frame, run)
            return waiting(frame, run, value) if type(value) is GeneratorType else value

        def waiting(frame: Frame, run: Run, pending: Waiting) -> Waiting:
            return evaluate(frame, run, (yield pending))

        return evaluate

    def jump(self, node: ir.Jump) -> Evaluate:
        target, self.cost = node.target, self.cost + len(node.arguments)
        passed = list(zip(target.parameters, node.arguments, strict=True))
        constants = [(slot, part.value) for slot, part in passed if type(part) is ir.Const]
        copies = [(slot, part.slot) for slot, part in passed if type(part) is ir.Local and part.slot != slot]
        if self.tracks:
            constants += [(~slot, None) for slot, _ in constants]
            copies += [(~slot, ~source) for slot, source in copies]

        def evaluate(frame: Frame, run: Run) -> Value:
            # An assignment fills a new slot, so no source here is also a parameter of the target.
            for slot, source in copies:
                frame[slot] = frame[source]
            for slot, value in constants:
                frame[slot] = value
            return target

        return evaluate if copies or constants else lambda frame, run: target

    def call(self, node: ir.Call) -> Evaluate:
        rule, for_call, logs = node.rule, self.for_call, self.logs
        deep = rule.deep or (self.pauses and rule.rolls)
        self.cost += EVENT_COST + 2 + (len(rule.name) >> 2)
        parts = dict(zip(node.slots, node.arguments, strict=True))
        constants = {slot: part.value for slot, part in parts.items() if type(part) is ir.Const}
        copies = {slot: part.slot for slot, part in parts.items() if type(part) is ir.Local}
        computed = [slot for slot in parts if slot not in constants and slot not in copies]
        arguments, copied = [(slot, self.compile(parts[slot])) for slot in computed], list(copies.items())
        self.cost += len(parts) - len(computed)
        callee: tuple[Evaluate, Frame, int] | None = None

        def evaluate(frame: Frame, run: Run) -> Value:
            nonlocal callee
            if callee is None:  # compiled when first called, so that a ruleset costs only what is used
                body, inner, cost = for_call(rule, node.slots)
                callee = body, [constants.get(slot, value) for slot, value in enumerate(inner)], cost
            body, inner, cost = callee
            inner = inner[:]
            if arguments:
                for slot, argument in arguments:
                    inner[slot] = argument(frame, run)
            for slot, source in copied:
                inner[slot] = frame[source]
            start = len(run.log) if logs else 0
            try:
                run.steps -= cost
                run.calls = calls = run.calls + 1
                if run.steps < 0 or calls > run.limits.calls:
                    run.check_call()
                # The outermost call cannot have recursed yet, so it may run on Python's stack.
                if deep and calls != 1:
                    return waiting(run, start, body, inner)
                value = body(inner, run)
            except DiceError as error:
                node.passed_on(error)
                raise
            if type(value) is GeneratorType:
                return waiting(run, start, None, value)
            run.calls -= 1
            if logs:
                run.log.append((node, start, value))
            return value

        def waiting(run: Run, start: int, body: Evaluate | None, inner: Any) -> Waiting:
            """On the trampoline, calls `body` on the frame `inner`, or finishes `inner` as a generator."""
            try:
                value = yield body(inner, run) if body else inner
            except DiceError as error:
                node.passed_on(error)
                raise
            run.calls -= 1
            run.log.append((node, start, value))
            return value

        if not rule.constant:
            return evaluate
        first_time = followed_by(evaluate, lambda frame, run, _, value: run.remember(rule, value))
        return lambda frame, run: first_time(frame, run) if (known := run.recall(rule)) is None else known

    def _tracked(self, node: Expression, slot: int | None = None) -> Expression:
        if not self.tracks:
            return node
        tracked = _Tracked(node.span, (), node)
        tracked.slot = slot
        return tracked

    def _with_tracked_operands(self, node: Expression) -> Expression:
        if type(node) is ir.Local and self._read is not None:
            self._read.add(node.slot)
        elif type(node) is ir.Apply and node.operation is LIST:
            return ir.with_children(node, list(map(self._tracked, node.arguments)))
        elif type(node) is ir.Call:  # each argument's origin is passed as a further argument
            spare = [self.spare_slot() for _ in node.slots]
            arguments = list(map(self._tracked, node.arguments, spare))
            arguments += [ir.Local(node.span, ~slot, None) for slot in spare]
            return ir.Call(node.span, node.rule, (*node.slots, *[~slot for slot in node.slots]), arguments)
        return node

    def _with_origin(self, node: _Tracked) -> Evaluate:
        outer, self._read = self._read, set()
        evaluate, slot = self.compile(node.result), node.slot
        read, self._read = self._read.intersection(ir.free_slots(node)), outer

        def note(frame: Frame, run: RollState, start: int, value: Value) -> None:
            sources = [frame[~name] for name in read if frame[~name]]
            origin = Origin(sources) if sources or len(run.log) > start else None
            if origin:
                run.log.append((origin, start, None))
            if slot is None:
                run.unlisted.append(origin)
            else:
                frame[~slot] = origin

        return followed_by(evaluate, note)


def _values(arguments: Sequence[Evaluate], frame: Frame, run: Run) -> list[Value]:
    values = []
    for argument in arguments:  # a comprehension is slower
        values.append(argument(frame, run))
    return values


def _new_list(run: Any, node: Expression, items: list[Value], tracks: bool) -> Value:
    located(node.span, charge_for_size, run, value := tuple(items))
    return _keep_origins(run, value) if tracks else value


def _keep_origins(run: RollState, items: Value) -> Value:
    """Moves the origins of a finished list's members from `unlisted` to `lists`."""
    first = len(run.unlisted) - len(items)
    run.lists[id(items)] = items, run.unlisted[first:]
    del run.unlisted[first:]
    return items


def _origins_of_members(run: RollState, whole: Value) -> Sequence[Origin | None]:
    if type(whole) is Dice:
        identities = [whole.ids[place] for place in whole.places()]
        return [Origin(list(identity) if type(identity) is tuple else [identity]) for identity in identities]
    if type(whole) is not tuple:
        return ()
    if id(whole) in run.lists:
        return run.lists[id(whole)][1]
    # A built-in made this list, so only the members that are still dice have a known origin.
    return [Origin(list(item.ids)) if type(item) is Dice else None for item in whole]


def _raising(stop: Stopped) -> Waiting:
    """Raises from the top of the trampoline's stack, so that the generators below stay suspended."""
    yield
    raise stop
