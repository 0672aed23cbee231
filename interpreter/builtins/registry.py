"""Defines `Operation`: a function from values to a value, with what the checker and the odds know of it."""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

from ..errors import RollError, quote
from ..host_values import from_plain, to_plain
from ..limits import Meter
from ..values import Record, Value, charge_for_size, members

Run = Callable[..., Value]


class Reads(Enum):
    """The part of an argument that an operation depends on. The odds merge rolls that agree in that part.

    The odds engine may also compute an operation's result itself from this declaration: the size for `SIZE`,
    the sum for `SUM`. So an operation that does anything else with that part of its argument must declare a
    wider `Reads`, such as `ALL`.
    """

    NUMBER = auto()  # its text, or its value as a number
    TRUTH = auto()
    KIND = auto()
    PLAIN = auto()  # all of it, with dice as their number
    COMPARED = auto()  # its total, its truth or its members, depending on the kind of the other side
    ALL = auto()
    # For an argument that is a list or dice:
    SIZE = auto()  # how many members
    SUM = auto()  # its members added up
    NUMBERS = auto()  # its members as numbers or texts, in any order
    TRUTHS = auto()  # its members as truths, in any order
    RANKED = auto()  # its members, which the operation returns sorted
    REVERSED = auto()  # its members, which the operation returns in reverse order
    MEMBERS = auto()  # its members, which the operation returns in a list or a text
    MEMBER = auto()  # the member at the place that the next argument names
    JOINED = auto()  # its members or dice, which the operation joins to those of the other arguments
    SEARCHED = auto()  # whether some member equals the next argument
    PAIRED = auto()  # its members, which the operation sorts and pairs with the other argument's, in records
    SIFTED = auto()  # its members or dice, which the operation filters by the members of the next argument
    SUBSETS = auto()  # its members or dice, whose subsets the operation returns, ordered by members' ranks
    # For an argument that must be dice:
    FACES = auto()  # the kept dice's standing faces, which the operation returns in a list
    SCORED = auto()  # whether the dice are scored; if so, the operation gives 0
    UNSCORED = auto()  # how many kept dice have no scoring
    DROPPED = auto()  # the dice that were not kept, which the operation returns
    DICE = auto()  # each kept die


DICE_ALONE = (Reads.FACES, Reads.SCORED, Reads.UNSCORED, Reads.DROPPED, Reads.DICE)


class Fold(NamedTuple):
    """A fold over a list's distinct values, from the highest down. `step` gets each value with its count.

    The cost of a pool's odds then grows with the number of the fold's states, and not with the number of the
    pool's rolls.
    """

    start: Value
    step: Callable[[Value, Value, int], Value]
    finish: Callable[[Value], Value] = lambda state: state
    reads_counts: bool = True  # if not, `step` may be given 1 for any count
    lossless: bool = False  # no two multisets end in the same state
    # If set, `action(value, count)` gives that step as a function of the state, or `None` for no change.
    # Equal steps give the same function, so that their transitions are cached once.
    action: Callable[[Value, Any], Callable[[Value], Value] | None] | None = None
    # If set, a value's count may come in several steps, and `settle(state, value)` follows the last of them.
    settle: Callable[[Value, Value], Value] | None = None
    is_final: Callable[[Value], bool] | None = None  # whether no later value can change a state's result


class Grouping(NamedTuple):
    """Builds a list by visiting each distinct value of one or two lists once, from the highest down.

    `step(open, value, count)` returns the new `open` state, and the members of the result that are finished.
    `finish(open)` returns the remaining members.

    With two lists, `count` is a pair that has a count for each list, and a value's copies come in several
    steps, those of the second list first. Unless `pair` is set, `open` starts afresh at each value.
    """

    step: Callable[[Value, Value, Any], tuple[Value, Sequence[Value]]]
    finish: Callable[[Value], Sequence[Value]] | None = None
    # The field that sorts the result's members, largest first. With "", they stay in the order made.
    size: str | None = None
    lossless: bool = False
    reads_counts: bool = True
    # If set, `open` holds each list's unpaired values, and `pair` makes a member from two paired values.
    pair: Callable[[Value, Value], Record] | None = None


class Operation:
    """`run(meter, *arguments)` computes the value, whose kind is `gives` if that is known.

    `reads` has an entry for each argument; the last one also covers any further arguments.

    An operation with `draws` picks members of its first argument at random, so the roller and the odds engine
    make the draw themselves. `draws(size, *others)` checks the arguments and gives how many members are drawn
    into a list, or `None` for a single member. The other optional attributes only make rolls or odds faster.
    """

    draws: Callable[..., int | None] | None = None
    compares: Callable[[int, int], bool] | None = None  # the comparison to use for two whole numbers
    picks_highest: bool | None = None  # true for `max`, false for `min`
    decided_by: bool | None = None  # true for `any`, false for `all`
    fold: Fold | None = None
    grouping: Grouping | None = None

    def __init__(
        self, name: str, run: Run, reads: tuple[Reads, ...], gives: str | None = None, cost: int = 1
    ) -> None:
        self.name, self.run, self.reads, self.gives, self.cost = name, run, reads, gives, cost

    def reading(self, position: int) -> Reads:
        return self.reads[min(position, len(self.reads) - 1)]


class Builtin(Operation):
    """A function that programs call by name. In `usage`, `[, x]` is optional and `...` is any number more."""

    by_name: Mapping[str, Operation] = {}  # the operation to use instead if an argument has that name

    def __init__(self, usage: str, example: str, run: Run, reads: tuple[Reads, ...]) -> None:
        name, _, parameters = usage.partition("(")
        super().__init__(name, run, reads, cost=3)
        self.usage, self.doc, self.example = usage, " ".join((run.__doc__ or "").split()), example
        self.fewest = parameters.partition("[")[0].replace(", ...", "").count(",") + 1
        self.most = None if "..." in parameters else parameters.count(",") + 1


FUNCTIONS: dict[str, Builtin] = {}
_Run = TypeVar("_Run", bound=Run)


def built_in(usage: str, example: str, *reads: Reads, **attributes: Any) -> Callable[[_Run], _Run]:
    """Declares a `Builtin` with these attributes. The docstring of the decorated function is its help."""

    def declare(run: _Run) -> _Run:
        function = Builtin(usage, example, run, reads)
        vars(function).update(attributes)
        FUNCTIONS[function.name] = function
        return run

    return declare


def listed(meter: Meter, value: Value) -> Sequence[Value]:
    """The members of a list or dice, charged a step each."""
    meter.charge(len(items := members(value)))
    return items


def rank(key: Value) -> tuple[bool, Value]:
    """Numbers sort before texts."""
    return type(key) is str, key


class HostFunction(Operation):
    """Calls one of the host's Python functions. The last of the `given` arguments are passed by keyword."""

    def __init__(self, name: str, function: Callable[..., Any], keywords: tuple[str, ...], given: int):
        self._function, self._keywords = function, keywords
        self._positional = given - len(keywords)
        super().__init__(name, self._call, (Reads.PLAIN,), None, 10)

    def mismatch(self) -> str | None:
        """Why the arguments do not fit, if Python can tell."""
        import inspect  # slow to load

        try:
            signature = inspect.signature(self._function)
        except (TypeError, ValueError):
            return None
        try:
            signature.bind(*range(self._positional), **dict.fromkeys(self._keywords))
        except TypeError as error:
            return str(error)
        return None

    def _call(self, meter: Meter, *values: Value) -> Value:
        meter.enter_host()
        for value in values:
            charge_for_size(meter, value)
        arguments = [to_plain(value, meter.limits) for value in values]
        named = dict(zip(self._keywords, arguments[self._positional :], strict=True))
        try:
            answer = self._function(*arguments[: self._positional], **named)
        except Exception as error:
            # The exception's own words may hold the host's secrets.
            failure = RollError(f"The function {quote(self.name)} failed.", code="host_function")
            raise failure.tell_host(f"It raised {type(error).__name__}.") from error
        try:
            return from_plain(meter, answer, f"What {quote(self.name)} gave")
        except RollError as error:
            error.code = "host_function"
            raise
