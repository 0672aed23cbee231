"""Finds which of the host's variables and fields a program reads, and checks or copies just those."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from unicodedata import normalize

from .. import ir
from ..builtins.dice import Dice
from ..builtins.functions import FUNCTIONS
from ..builtins.registry import Reads
from ..builtins.structures import INDEX, LIST, MEMBERS, REPLACE, SLICE, FieldOf, Guard, RecordOf
from ..checker.lints import refuse_seen_decks
from ..edition import refuse
from ..errors import CheckError
from ..host_values import MISSING, Unreadable, from_plain, to_plain
from ..limits import Limits, Meter
from ..runtime.state import Course, Inputs
from ..source import Span
from ..values import Record, Value, parts_in, rules_in


def _children(node: ir.Expression) -> Sequence[ir.Expression]:
    """The node's children, with its `say`s and its question, in the order written."""
    parts = ir.children(node)
    if type(node) is ir.Choose and node.question:
        return node.options, node.question, node.rest
    if type(node) is ir.Block:
        return [*parts, *(part for say in node.says for part in (say.line, say.condition))]
    # In these nodes, the child that runs first is written last.
    if isinstance(node, (ir.Repeat, ir.Comprehension)):
        return sorted(parts, key=lambda part: part.span.start)
    return parts


def _rules_given_by(node: ir.Expression, inputs: Inputs) -> list[ir.Procedure]:
    """The procedures of the rule values that the node creates, or that a `Const` or `Input` node holds."""
    if made := ir.rule_made_by(node):
        return [made]
    value = (
        node.value if type(node) is ir.Const else _supplied(node, inputs)[0] if type(node) is ir.Input else 0
    )
    return [rule.procedure for rule in rules_in(value)]


def walk_rules(
    mains: Sequence[ir.Procedure], enters: Callable[[ir.Procedure], bool]
) -> Iterator[ir.Expression]:
    """Yields each IR node in source order, and walks a rule at its first call if `enters(rule)` is true."""
    seen: set[ir.Procedure] = set()
    waiting: list[ir.Expression | ir.Procedure] = [*reversed(mains)]
    while waiting:
        node = waiting.pop()
        if not isinstance(node, ir.Procedure):
            yield node
            if type(node) is ir.Input and node.default:
                waiting.append(node.default)
            elif type(node) is ir.Call:
                waiting.append(node.rule)
            waiting += [*_rules_given_by(node, {}), *reversed(_children(node))]
        elif enters(node) and node.body and node not in seen:
            seen.add(node)
            waiting += [node.body, *reversed(node.defaults.values())]


def reads(*mains: ir.Procedure) -> Iterator[ir.Input]:
    # A rule that calls a rule value is marked `deep`. Its flags do not cover what the callee reads, so every
    # rule must then be walked.
    calls_values = any(main.deep for main in mains)
    nodes = walk_rules(mains, lambda rule: calls_values or rule.reads_inputs or rule.has_rule_values)
    return (node for node in nodes if type(node) is ir.Input)


def named_texts(main: ir.Procedure, variables: Mapping[str, Any]) -> Iterator[str]:
    """The text values in the program, then those in its variables, in the order written."""
    given = [_follow_path(node, variables)[1] for node in reads(main)]
    mains = [main, *(value._main for value in given if isinstance(value, ir.Rollable))]
    for node in walk_rules(mains, lambda rule: True):
        if type(node) is ir.Const:
            yield from parts_in(node.value, str)
        elif type(node) is ir.DiceTerm:
            yield from parts_in(tuple([part.value for part in node.known]), str)
    yield from (
        text for value in given if type(value) in (list, tuple) for text in value if type(text) is str
    )


def inputs_of(main: ir.Procedure) -> tuple[str, ...]:
    return tuple(dict.fromkeys(node.name for node in reads(main) if not node.may_be_label))


def inputs_roll(mains: Sequence[ir.Procedure], variables: Mapping[str, Any], limits: Limits) -> bool:
    """Whether any variable that these programs may read is itself a program."""
    if not variables or (
        type(variables) is dict and {int, str, bool}.issuperset(map(type, variables.values()))
    ):
        return False
    read = [given for main in mains for _, given in readable(main, variables, limits, main.deep).values()]
    return any(isinstance(given, ir.Rollable) for given in read)


def may_mislead(main: ir.Procedure) -> bool:
    """Whether `refuse_misleading` could find a fault in the procedure. The answer is cached."""
    if "may mislead" not in main.prepared:
        parts = [part for rule in set(executed(main, {}, None).values()) for part, *_ in rule.diceless]
        main.prepared["may mislead"] = main.shuffles or any(ir.effects(p) & ir.READS_INPUTS for p in parts)
    return bool(main.prepared["may mislead"])


def refuse_misleading(main: ir.Procedure, variables: Mapping[str, Any], limits: Limits) -> None:
    """Applies the checker's refusals to each program in a variable, as if it were written at its use."""
    inputs, meter = readable(main, variables, limits, main.deep), Meter(limits, limits.steps)
    ran = executed(main, inputs, None)
    supplied = {node: _supplied(node, inputs) for node in ran if type(node) is ir.Input}
    programs: dict[ir.Expression, tuple[ir.Expression, Sequence[str]]] = {
        node: (given.body, path)
        for node, (given, path) in supplied.items()
        if isinstance(given, ir.Procedure) and given.body
    }

    def report(message: str, span: Span, hint: str) -> None:
        refuse(CheckError(message, span, hint, code="ambiguous"))

    def rolls(part: ir.Expression) -> bool:
        waiting, seen = [part], set()
        for node in waiting:
            meter.charge(1)
            if node not in seen and type(node) is not ir.OddsQuery:
                seen.add(node)
                waiting += [programs[node][0]] if node in programs else ir.children(node)
                waiting += [node.rule.entry(node.slots)] if type(node) is ir.Call else ()
        return any(ir.effects(node) & ir.ROLLS for node in seen)

    for rule in dict.fromkeys(ran.values()):
        for part, message, span, hint in rule.diceless:
            if not ir.effects(part) & ir.ROLLS and rolls(part):  # the checker reports visible rolls
                report(message, span, hint)
        if rule.body and any(isinstance(it, ir.Procedure) and it.shuffles for it, _ in supplied.values()):
            refuse_seen_decks(rule.body, lambda steps, _: meter.charge(steps), report, programs)


def _follow_path(node: ir.Input, variables: Mapping[str, Any]) -> tuple[int, Any]:
    """Follows `node.path` into the host's variable for as long as the value reached is a mapping.

    The result is the number of fields that were followed, and the value that was reached.
    """
    depth = 0
    try:
        given = node.entry(variables)
        while depth < len(node.path) and isinstance(given, Mapping):
            depth += 1
            given = node.entry(given, depth)
    except Exception:  # a host's mapping may fail in any way, at a field that this roll never reads
        return depth, None
    return depth, given


def readable(main: ir.Procedure, variables: Mapping[str, Any], limits: Limits, copies: bool = True) -> Inputs:
    """A copy of each variable that the program may read. A variable that cannot be converted becomes `None`.

    If `copies` is false, the result holds the host's own values, and omits the variables that are read only
    by programs nested inside those values.
    """
    inputs: Inputs = {}
    texts = [main]
    for node in (node for text in texts for node in reads(text)):
        if (node.name, node.path) not in inputs:
            depth, given = _follow_path(node, variables)
            if isinstance(given, ir.Rollable):
                texts.append(given._main)
            elif copies and given is not MISSING:
                try:
                    given = from_plain(Meter(limits, limits.steps), given, "", lenient=True)
                except Exception:
                    given = None
                texts += [rule.procedure for rule in rules_in(given)]
            inputs[node.name, node.path] = depth, given
    return inputs


def narrowing(main: ir.Procedure, inputs: Inputs, course: Course | None) -> Callable[[Value], Value]:
    """A function that removes the unread fields from the host's records, wherever they are in a value."""
    if any(type(given) in (tuple, Record) for _, given in inputs.values()):
        return ReadFields(main, inputs, course).narrowed
    return lambda value: value


def snapshot(main: ir.Procedure, variables: Mapping[str, Any], limits: Limits) -> dict[str, Any]:
    """A copy of just what the program may read, in plain values and programs."""
    return as_variables(main, readable(main, variables, limits), None)


def as_variables(main: ir.Procedure, inputs: Inputs, course: Course | None) -> dict[str, Any]:
    """Rebuilds a dictionary of variables from `inputs`, with only the fields that the program reads."""
    narrowed = narrowing(main, inputs, course)
    copy: dict[str, Any] = {}
    for (name, path), (depth, given) in sorted(inputs.items(), key=lambda entry: entry[1][0]):
        *outer, last = name, *path[:depth]
        record = copy
        for field in outer:
            if type(record.get(field)) is not dict:
                record[field] = {}
            record = record[field]
        if given is None or isinstance(given, ir.Rollable):
            record[last] = given
        elif given is not MISSING:
            record[last] = _merged(record.get(last), plain_copy(narrowed(given)))
    return copy


def _merged(old: Any, new: Any) -> Any:
    """Merges two copies of one value, each of which may hold different fields.

    Two copies arise when a program reads both `sheet` and `sheet.stats`, since each is copied separately.
    """
    if type(old) is dict and type(new) is dict:
        first, second = (old, new) if len(old) >= len(new) else (new, old)  # a whole record keeps its order
        return first | {name: _merged(first.get(name), field) for name, field in second.items()}
    return list(map(_merged, old, new)) if type(old) is list and type(new) is list else new


def plain_copy(value: Value, limits: Limits | None = None, whole_dice: bool = False) -> Any:
    """Like `to_plain`, but an `Unreadable` field becomes `None`. `whole_dice` leaves `Dice` as they are."""
    if type(value) is tuple:
        return [plain_copy(member, limits, whole_dice) for member in value]
    if type(value) is Record:
        return {name: plain_copy(field, limits, whole_dice) for name, field in value.items()}
    if whole_dice and type(value) is Dice:
        return value
    return None if type(value) is Unreadable else to_plain(value, limits)


def executed(main: ir.Procedure, inputs: Inputs, course: Course | None) -> dict[ir.Expression, ir.Procedure]:
    """Maps each node that may have run to its enclosing rule. Without a `course`, every branch counts."""
    found: dict[ir.Expression, ir.Procedure] = {}
    waiting = [(main, main.body)]
    while waiting:
        rule, node = waiting.pop()
        if node is None or node in found:
            continue
        found[node], parts = rule, _children(node)
        if type(node) is ir.If and course:
            branches = [*(then for _, then in node.branches), node.otherwise]
            places = [place for place, branch in enumerate(branches) if branch in course.taken]
            tested = [condition for condition, _ in node.branches[: max(places, default=0) + 1]]
            parts = [*tested, *(branches[place] for place in places)]
        elif type(node) is ir.Call:
            defaults = [part for slot, part in node.rule.defaults.items() if slot not in node.slots]
            waiting += [(node.rule, part) for part in (node.rule.body, *defaults)]
        elif type(node) is ir.Input and isinstance(given := _supplied(node, inputs)[0], ir.Procedure):
            waiting.append((given, given.body))
        elif type(node) is ir.Block and course:
            silent = {say.line for say in node.says if say.line not in course.taken}
            parts = [part for part in parts if part not in silent]
        given_rules = _rules_given_by(node, inputs)
        waiting += [(made, made.body) for made in given_rules if not course or made.body in course.taken]
        waiting += [(rule, part) for part in parts]
    return found


def _supplied(node: ir.Input, inputs: Inputs) -> tuple[Any, Sequence[str]]:
    """A variable's value or the procedure that rolls it, and the part of the path not yet followed."""
    depth, given = inputs.get((node.name, node.path), (0, None))
    if isinstance(given, ir.Rollable):
        return given._main, node.path[depth:]
    return (node.default, node.path) if given is None or given is MISSING else (given, ())


_WHOLE = object()  # the vertex of the values that are used whole
_UNKNOWN = object()  # a value that is not known until run time
_MEMBERS = object()  # the label of an edge from a list to its members
_CALL = object()  # the label of an edge from a rule value to what it gives
# The label of an edge that reads only a record's `total`. That field decides whether brackets after the
# record, such as `[fire]`, are an index or a label of the roll.
_TOTAL = object()
_ANY = object()  # the label of a field or member whose name or index is computed at run time


class _Built(NamedTuple):
    """A list, record or rule that a node makes. `contents` has the label and vertex of each member."""

    contents: Sequence[tuple[Any, Hashable]]
    procedure: ir.Procedure | None = None


def _containers(values: Iterable[Value]) -> set[int]:
    """The `id` of each list and record in the values."""
    return {id(part) for value in values for part in parts_in(value, tuple, Record)}


class ReadFields:
    """A data-flow analysis that finds which fields of the host's records are read.

    A vertex is an IR node, a rule's result, or a slot of a rule. Values flow along the edges. An edge that
    takes a field has a label: the field's name, or the `get` or index node that computes that name. Any other
    use of a record, such as comparing or showing it, reads all of it.
    """

    def __init__(self, main: ir.Procedure, inputs: Inputs, course: Course | None) -> None:
        self._inputs, self._course = inputs, course
        self._edges: dict[Hashable, dict[tuple[Any, Hashable], None]] = defaultdict(dict)
        self._values: dict[Hashable, dict[int, Value]] = defaultdict(dict)  # by `id`
        self._read: dict[int, set[str]] = defaultdict(set)  # by the record's `id`
        # For each `get` or index node, the field names that it may ask for; `None` means any name.
        self._gets: dict[ir.Apply, set[str | None]] = {}
        self._waiting: list[tuple[Hashable, Value]] = []
        # For brackets that may be a label or an index, a predicate: whether a value takes an index.
        self._unless: dict[ir.Expression, Any] = {}
        self._narrowed: dict[int, Value] = {}  # by `id`
        self._hosts = _containers(given for _, given in inputs.values())
        self._edge(main, _WHOLE)
        ran = executed(main, inputs, course)
        for rule in set(ran.values()):
            self._edge(rule.body, rule)
            for slot, default in rule.defaults.items():
                self._edge(default, (rule, slot))
        for node, rule in ran.items():
            followed = self._connect(rule, node)
            for part in set(_children(node)).difference(followed):
                self._edge(part, _WHOLE)
        self._propagate()
        self._whole = _containers(self._values[_WHOLE].values())

    def narrowed(self, value: Value) -> Value:
        """Removes unread fields from the host's records in the value, and from modified copies of them."""
        if type(value) not in (tuple, Record) or id(value) in self._whole:
            return value
        if id(value) not in self._narrowed:
            if type(value) is tuple:
                self._narrowed[id(value)] = tuple(map(self.narrowed, value))
            else:
                origin = id(getattr(value, "origin", value))
                shown = self._read[origin] if origin in self._hosts and origin not in self._whole else value
                fields = {name: self.narrowed(field) for name, field in value.items() if name in shown}
                self._narrowed[id(value)] = Record(fields)
        return self._narrowed[id(value)]

    def _edge(self, source: Hashable, target: Hashable, label: Any = None) -> Hashable:
        if (label, target) not in self._edges[source]:
            self._edges[source][label, target] = None
            for value in list(self._values[source].values()):
                self._send(value, label, target)
        return source

    def _connect(self, rule: ir.Procedure, node: ir.Expression) -> Iterable[Hashable]:
        """Adds the node's edges, and returns the children that the node does not use whole."""
        edge = self._edge
        match node:
            case ir.Const():
                self._waiting.append((node, node.value))
            case ir.Local():
                edge((rule, node.slot), node)
            case ir.Input():
                given, path = _supplied(node, self._inputs)
                if isinstance(given, ir.Procedure):
                    for name in path:
                        edge(given, given := object(), name)
                    edge(given, node)
                elif given is not None:
                    self._waiting.append((node, given))
            case ir.Call():
                edge(node.rule, node)
                return [
                    edge(part, (node.rule, s)) for s, part in zip(node.slots, node.arguments, strict=True)
                ]
            case ir.Flow():
                return [edge(block.body, node) for block in node.blocks]
            case ir.Jump():
                passed = zip(node.target.parameters, node.arguments, strict=True)
                return [edge(part, (rule, slot)) for slot, part in passed]
            case ir.Apply() if made := ir.rule_made_by(node):
                self._waiting.append((node, _Built([(None, part) for part in node.arguments], made)))
                return [edge(part, (made, slot)) for slot, part in enumerate(node.arguments)]
            case ir.Force():
                return [edge(node.operand, node, _CALL)]
            case ir.Label() if node.unless:
                return [edge(node.operand, node), edge(node.operand, _WHOLE, _TOTAL)]
            case ir.Apply(operation=RecordOf() as operation):
                self._waiting.append((node, _Built([*zip(operation.names, node.arguments, strict=True)])))
                return node.arguments
            case ir.Apply() if node.operation is LIST:
                self._waiting.append((node, _Built([(_MEMBERS, part) for part in node.arguments])))
                return node.arguments
            case ir.Apply() if node.operation is REPLACE:
                owner, key, new = node.arguments
                label = key.value if type(key) is ir.Const and key.kind == "text" else _ANY
                self._waiting.append((node, _Built([(label, new)])))
                return [edge(owner, node), new]
            case ir.Apply() if node.operation in (MEMBERS, SLICE):
                return [edge(node.arguments[0], node)]
            case ir.Apply() if node.operation is FUNCTIONS["at"]:
                return [edge(node.arguments[0], node, _MEMBERS)]
            case ir.Apply() if node.operation is FUNCTIONS["len"] or node.operation.reads == (Reads.KIND,):
                self._waiting.append((node, _UNKNOWN))
                if isinstance(node.operation, Guard):
                    edge(node.arguments[0], _WHOLE, _TOTAL)
                return node.arguments
            case ir.Block():
                if node.lets and type(first := node.lets[0].value) is ir.Label and not node.lets[0].name:
                    self._unless[node.result] = first.unless
                return [edge(node.result, node), *(edge(let.value, (rule, let.slot)) for let in node.lets)]
            case ir.If():
                return [
                    edge(node.otherwise, node, self._unless.get(node)),
                    *(edge(then, node) for _, then in node.branches),
                ]
            case ir.Choose():
                edge(node.options, (rule, node.slot), _MEMBERS)
                edge(node.rest, node)
            case ir.Apply(operation=FieldOf() as operation):
                return [edge(node.arguments[0], node, operation.field)]
            case ir.Apply() if node.operation in (FUNCTIONS["get"], INDEX):
                self._gets[node] = set(self._course.got.get(node.span, [None])) if self._course else set()
                return [
                    edge(node.arguments[0], node, node),
                    *(edge(part, node) for part in node.arguments[2:]),
                ]
            case ir.Comprehension():
                self._waiting.append((node, _Built([(_MEMBERS, node.item)])))
                return [edge(node.source, (rule, node.slot), _MEMBERS), node.item]
            case _:
                self._waiting.append((node, _UNKNOWN))
        return ()

    def _propagate(self) -> None:
        while self._waiting:
            while self._waiting:
                vertex, value = self._waiting.pop()
                if id(value) not in self._values[vertex]:
                    self._values[vertex][id(value)] = value
                    for label, target in list(self._edges[vertex]):
                        self._send(value, label, target)
                    if vertex is _WHOLE:
                        self._read_whole(value)
            # Without a `course`, assume that a `get` may ask for every name that flows to its key argument.
            for node, names in () if self._course else self._gets.items():
                records, asked = (self._values[part].values() for part in node.arguments[:2])
                if new := {name if type(name) is str else None for name in asked} - names:
                    names |= new
                    for each in list(records):
                        self._send(each, node, node)

    def _read_whole(self, value: Value) -> None:
        """Marks everything that a value holds as read whole.

        The result of each rule value in it is marked too, since the host may call that rule.
        """
        rules = [value.procedure] if type(value) is _Built else [rule.procedure for rule in rules_in(value)]
        parts = [part for _, part in value.contents] if type(value) is _Built else []
        for part in (*filter(None, rules), *parts):
            self._edge(part, _WHOLE)

    def _send(self, value: Value, label: Any, target: Hashable) -> None:
        kind, asked = type(value), self._gets.get(label, {"total" if label is _TOTAL else label})
        names = {normalize("NFC", name) for name in asked if type(name) is str}
        takes_member = label is _MEMBERS or (None in asked and label in self._gets)
        # Indexing by a list gives a list of members, which this analysis represents by the members
        # themselves. So taking a member of a value that is not a list gives that same value.
        is_list = kind is tuple or (
            kind is _Built and any(name in (_MEMBERS, _ANY) for name, _ in value.contents)
        )
        found: list[Value] = [value] if takes_member and not is_list else []
        if label is None:
            found = [value]
        elif callable(label):
            # The brackets are a label only after a value that takes no index, so only such a value passes.
            is_made_total = kind is _Built and any(name == "total" for name, _ in value.contents)
            found = [value] if is_made_total or (kind is Record and not label(value)) else []
        elif label is _CALL and (rule := getattr(value, "procedure", None)):
            self._edge(rule, target)
        elif kind is _Built and label is not _TOTAL:
            for name, part in value.contents:
                if takes_member if name is _MEMBERS else name is _ANY or name in names or None in asked:
                    self._edge(part, target)
        elif kind is tuple and takes_member:
            found = [*value]
        elif kind is Record:
            names = set(value) if None in asked else names
            self._read[id(value)] |= names
            found += [value[name] for name in names & value.keys()]
        is_opaque = kind not in (tuple, Record, _Built) and not callable(label)
        self._waiting += [(target, each) for each in (found or [_UNKNOWN] if is_opaque else found)]
