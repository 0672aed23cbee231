"""Answers JSON-RPC 2.0 messages, for hosts in other languages and for the playground.

`Handler` decodes a message, checks its parameters against `schema.json`, calls one of the `METHODS` and
encodes the reply. `Handler` uses no transport, thread or signal, so it also runs in a browser. `workers` adds
worker processes.
"""

import json
import logging
import math
import operator
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache, partial
from importlib.resources import files
from time import monotonic
from typing import Any, NoReturn

from .. import (
    CheckError,
    DiceError,
    DiceWarning,
    Engine,
    Entry,
    ExampleResult,
    Limits,
    Odds,
    Pending,
    Program,
    Result,
    RollError,
    RuleDescription,
    Ruleset,
    escaping,
    reference,
)
from ..api.after_file import AfterFile
from ..api.odds import find_odds
from ..api.storing import json_text
from ..api.sweep import checked_grid
from ..api.variables import TypedValues, needed_values, statements_of, with_fields
from ..deadline import time_limit
from ..errors import did_you_mean, quote
from ..escaping import encodable
from ..help import find_topic, load_rulesets, ruleset_names
from ..host_values import Json, number_reader, to_json
from ..limits import OddsOptions, exact_first, exceeded
from ..render.drawing import draw_finished, draw_odds, draw_waiting
from ..syntax import nodes
from ..syntax.formatter import format_source
from ..syntax.highlight import colours
from . import editing

DICE_ERROR = 1
PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
CANCELLED = -32800  # as in the Language Server Protocol

_MOST_IN_A_BATCH = 100
_SECONDS_FOR_A_BATCH = 8  # about what one request for odds may take
_FILES_IN_A_MESSAGE = 4  # a stored roll holds several texts, and JSON's escapes lengthen them
# The file names of a request's `source` and `text` in errors. No program can spell them in a `use`.
_SOURCE, _TEXT = "<source>", "<text>"
_Sources = tuple[tuple[str, str], ...]  # each layer's file name and text, lowest layer first
_MOST_TRANSLATED = 100_000  # letters; a text is translated once for each option of its queries
_DEFAULT_TIMEOUT = 30  # seconds, since no limit bounds all of a file's examples or a sweep's cells
# A generator that answers one message. It yields each request to call, and must be sent that call's reply.
# It returns the reply to the whole message.
Exchange = Generator[Json, str, str | None]
_encode = json.JSONEncoder(allow_nan=False, check_circular=False).encode


class InvalidParams(Exception):
    """The request's parameters do not suit its method."""


class Encoded(str):
    """A result or a reply that is already JSON."""


class Numeral(float):
    """A JSON number that keeps its source text, since the float may be only an approximation."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text


_DEFINITIONS = json.loads(files(__package__).joinpath("schema.json").read_bytes())["$defs"]
_SCHEMA_OF = _DEFINITIONS["params"]["properties"]
_TAKES = {
    method["properties"]["method"]["const"]: method["properties"]["params"]
    for method in _DEFINITIONS["request"]["oneOf"]
}
_TYPES: dict[type, set[str]] = {
    list: {"array"},
    bool: {"boolean"},
    int: {"integer", "number"},
    type(None): {"null"},
    Fraction: {"number"},
    Numeral: {"number"},
    dict: {"object"},
    str: {"string"},
}
_BOUNDS = {"minimum": operator.ge, "maximum": operator.le, "exclusiveMaximum": operator.lt}
# These parameters hold faces. A reply gives a face such as 1/3 as a float, which must come back unchanged.
_WITH_FLOATS = {"dice", "faces", "state"}


class Handler:
    """`paths` are the folders whose rulesets any request may use. `dialect` is the requests' default."""

    def __init__(
        self, limits: Limits | None = None, paths: Iterable[str] = (), dialect: str | None = None
    ) -> None:
        self.limits = limits = limits or Limits()
        self.paths, self.dialect = tuple(paths), dialect
        self.engine = Engine(limits=limits, paths=self.paths)
        # A client often sends the same source again, so loaded sources are cached. Few namespaces are kept,
        # since each caches programs. More layers are, since they compile no text and users may share them.
        self.namespace, self.faults = lru_cache(2)(self._namespace), lru_cache(2)(self._faults)
        self.layer = lru_cache(8)(self._layer)
        # The longest message; a transport need read only one byte past this length.
        self.longest = _FILES_IN_A_MESSAGE * limits.file
        self._digits = max(limits.digits, Limits().digits)  # a lowered limit must not refuse a long seed
        self._read_number = number_reader(self._digits)
        self._decode = json.JSONDecoder(
            parse_float=Numeral, parse_int=self._integer, parse_constant=_refuse_constant
        ).decode

    def engine_with(self, name: str, text: str) -> Engine:
        """An engine that also finds this text as a ruleset."""
        return Engine(limits=self.limits, paths=self.paths, loader={name: text}.get)

    def _below(self, sources: _Sources) -> list[Ruleset]:
        return [self.layer(sources[:-1])] if sources[1:] else []

    def _layer(self, sources: _Sources) -> Ruleset:
        return self.engine_with(*sources[-1]).load(sources[-1][0], rulesets=self._below(sources))

    def _namespace(self, sources: _Sources) -> Ruleset | AfterFile:
        """Loads the sources as a ruleset, or as an `AfterFile` if a lone source can only be rolled."""
        try:
            return self._layer(sources)
        except CheckError:
            if sources[1:] or not _closing_expression((file := AfterFile(self.engine, *sources[0])).script):
                raise
            return file

    def _faults(self, sources: _Sources) -> tuple[DiceError | DiceWarning, ...]:
        """The errors and warnings of each layer. The layers above one with an error cannot be checked."""
        faults = self._faults(sources[:-1]) if sources[1:] else ()
        if any(isinstance(fault, DiceError) for fault in faults):
            return faults
        return faults + self.engine_with(*sources[-1]).check(sources[-1][0], rulesets=self._below(sources))

    def handle(self, message: str | bytes) -> str | None:
        """The reply, as one line of ASCII; `None` if there are only notifications."""
        exchange = self.exchange(self.decode(message))
        try:
            request = next(exchange)
            while True:
                request = exchange.send(self.call(request))
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]

    def decode(self, message: str | bytes) -> Any:
        """The message's JSON value, or an `Encoded` error reply if the message cannot be decoded."""
        if len(message) > self.longest:
            return failure(None, INVALID_REQUEST, f"The message is longer than {self.longest:,} bytes.")
        try:
            text = message if isinstance(message, str) else message.decode()
            return self._decode(text.removeprefix("\ufeff"))
        except ValueError as error:
            return failure(None, PARSE_ERROR, f"This is not JSON in UTF-8: {error}.")
        except RecursionError:
            return failure(None, PARSE_ERROR, "This JSON is nested too deeply.")

    def _integer(self, text: str) -> int | Numeral:
        """Parses a JSON integer. A very long integer, or `-0`, becomes a `Numeral`, which keeps its text.

        Converting a long integer would take quadratic time, and an id of `-0` would lose its sign.
        """
        return int(text) if len(text) <= self._digits and text != "-0" else Numeral(text)

    def exchange(self, decoded: Any) -> Exchange:
        if type(decoded) is Encoded:
            return decoded
        if type(decoded) is not list:
            return None if _is_notification(decoded) else _refusal(decoded) or (yield decoded)
        awaited = [request for request in decoded if not _is_notification(request)]
        if not decoded or len(awaited) > _MOST_IN_A_BATCH:
            return failure(None, INVALID_REQUEST, f"A batch holds from 1 to {_MOST_IN_A_BATCH} requests.")
        replies, room, end = [], self.longest, monotonic() + _SECONDS_FOR_A_BATCH
        for request in awaited:
            replies.append(_refusal(request, has_room=room > 0 and monotonic() < end) or (yield request))
            room -= len(replies[-1])
        return f"[{', '.join(replies)}]" if replies else None

    def call(self, request: Json) -> str:
        """The reply to a request that is well formed and names a method."""
        id, method = request["id"], request["method"]
        try:
            params = Params(self, _checked_params(method, request.get("params"), self._read_number))
            try:
                return _envelope(id, "result", METHODS[method](params))
            except DiceError as error:
                return failure(id, DICE_ERROR, error.message, data=error.to_dict() | params.rendered(error))
        except InvalidParams as error:
            return failure(id, INVALID_PARAMS, str(error))
        except Exception:
            logging.getLogger(__name__).exception("`%s` failed", method)
            return failure(id, INTERNAL_ERROR, "dicelang itself failed.")


def _refusal(request: Any, has_room: bool = True) -> str | None:
    """The error reply to a request that cannot be called, or `None` if it can be."""
    if type(request) is not dict:
        return failure(None, INVALID_REQUEST, "A request is a JSON object.")
    id, method = request.get("id"), request.get("method", "")
    if id is not None and type(id) not in (int, str, Numeral):
        return failure(None, INVALID_REQUEST, "An `id` is a string, a number or null.")
    if not is_well_formed(request):
        form = '{"jsonrpc": "2.0", "id": 1, "method": "roll", "params": {"text": "2d6"}}'
        return failure(id, INVALID_REQUEST, f"A request has the form {form}.")
    if method not in METHODS:
        message = f"There is no method {quote(method)}. There are {', '.join(map(quote, METHODS))}."
        return failure(id, METHOD_NOT_FOUND, message)
    if not has_room:
        return failure(id, INVALID_REQUEST, "The batch is out of time or room. Send this one again.")
    return None


def is_well_formed(request: Any) -> bool:
    if type(request) is not dict:
        return False
    method, params = request.get("method"), request.get("params", {})
    return request.get("jsonrpc") == "2.0" and type(method) is str and type(params) in (dict, list)


def _is_notification(request: Any) -> bool:
    """Whether the request wants no reply. No method here has a side effect, so such a request is not run."""
    return type(request) is dict and "id" not in request and is_well_formed(request)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is no number")


def id_text(id: Any) -> str | None:
    """An `id` as JSON, or `None` if it is neither a number nor a string."""
    kind = type(id)
    return str(id) if kind is int else _encode(id) if kind is str else id.text if kind is Numeral else None


def _envelope(id: Any, key: str, content: Any) -> str:
    content = content if type(content) is Encoded else _encode(content)
    return f'{{"jsonrpc": "2.0", "id": {id_text(id) or "null"}, "{key}": {content}}}'


def failure(id: Any, code: int, message: str, **more: Any) -> str:
    return Encoded(_envelope(id, "error", {"code": code, "message": encodable(message), **more}))


def _checked_params(method: str, params: Any, read: Callable[[str], int | Fraction]) -> dict[str, Any]:
    """Returns the parameters that are not null, with their numbers made exact."""
    if params and type(params) is not dict:
        raise InvalidParams("Parameters are given by name, in an object.")
    names = _TAKES[method]["propertyNames"]["enum"]
    given = {}
    for name, value in params.items() if params else ():
        if name not in names:
            hint = did_you_mean(name, names) or f"It takes {', '.join(map(quote, names))}."
            raise InvalidParams(f"`{method}` has no parameter {quote(name)}. {hint}")
        if value is not None and not (name == "source" and value == []):
            try:
                given[name] = value if name in _WITH_FLOATS else _exact(value, read)
            except RecursionError:
                raise InvalidParams(f"`{name}` is nested too deeply.") from None
            if not _fits(given[name], _SCHEMA_OF[name]):
                raise InvalidParams(f"`{name}` must be {_SCHEMA_OF[name]['description']}.")
    for name in _TAKES[method].get("required", ()):
        if name not in given:
            raise InvalidParams(f"`{method}` needs `{name}`: {_SCHEMA_OF[name]['description']}.")
    return given


def _exact(value: Any, read: Callable[[str], int | Fraction]) -> Any:
    if type(value) is dict:
        return {name: _exact(field, read) for name, field in value.items()}
    if type(value) is list:
        return [_exact(member, read) for member in value]
    return read(value.text) if type(value) is Numeral else value


def _fits(value: Any, schema: Mapping[str, Any]) -> bool:
    """Validates a value, with only as much of JSON Schema as the parameters use."""
    if not schema:
        return True
    if _TYPES[type(value)].isdisjoint(schema["type"]):
        return False
    if type(value) is list:
        return len(value) <= schema.get("maxItems", len(value)) and all(
            _fits(it, schema["items"]) for it in value
        )
    if type(value) is dict and "additionalProperties" in schema:
        fields = schema["additionalProperties"]
        return len(value) <= schema["maxProperties"] and all(_fits(field, fields) for field in value.values())
    if "number" in _TYPES[type(value)]:
        return all(holds(value, schema[bound]) for bound, holds in _BOUNDS.items() if bound in schema)
    return "enum" not in schema or value in schema["enum"]


class Params(Json):
    """A request's parameters by name, and the programs and variables that they spell."""

    def __init__(self, handler: Handler, params: Json) -> None:
        super().__init__(params)
        self.handler = handler
        dialect = params.get("dialect") or handler.dialect
        self.dialect: Any = None if dialect == "dicelang" else dialect

    def given(self, *names: str) -> Json:
        """The named parameters that the request has. For any others, the API's defaults then apply."""
        return {name: self[name] for name in names if name in self}

    def texts(self) -> list[str]:
        texts = self.get("texts", self.get("text")) or []
        return [texts] if isinstance(texts, str) else texts

    def sources(self) -> _Sources:
        source = self.get("source", ())
        if isinstance(source, str):
            return ((_SOURCE, source),)
        return tuple([(f"<source {place}>", text) for place, text in enumerate(source, 1)])

    def require_short(self) -> None:
        """Applies the `source` limit, for a method that reads its texts without compiling them."""
        texts = [self.get("text", ""), *(text for _, text in self.sources())]
        if max(map(len, texts)) > self.handler.limits.source:
            raise exceeded(self.handler.limits, "source")

    def layers(self) -> list[Ruleset]:
        sources = self.sources()
        return [self.handler.layer(sources[: place + 1]) for place in range(len(sources))]

    def namespace(self) -> Engine | Ruleset | AfterFile:
        if "source" not in self:
            return self.handler.engine
        namespace = self.handler.namespace(self.sources())
        closing = _closing_expression(namespace.script) if isinstance(self["source"], str) else None
        if closing in self.texts():
            names = nodes.mentioned_names(namespace.script.statements[-1])
            if any(name.startswith("_") for name in names):  # a ruleset would hide its private names
                return AfterFile(self.handler.engine, _SOURCE, self["source"])
        return namespace

    def program(self) -> Program:
        return self.namespace().compile(self["text"], dialect=self.dialect)

    def typed_values(self) -> TypedValues:
        """A reader of the request's typed values. They share the `source` limit with its programs."""
        typed = TypedValues(self.namespace().compile, self.handler.limits)
        typed.count(*self.texts())
        return typed

    def variables(self, typed: TypedValues | None = None) -> Json:
        values = {}
        for name, text in self.get("set", {}).items():
            typed = typed or self.typed_values()
            values[name] = typed.value(text, f"the value of {quote(name)}")
        return with_fields(self.get("variables", {}), values)

    def rendered(self, shown: Any, *options: str) -> Json:
        """The reply's field `rendered`, if the request names a `style`."""
        if "style" not in self:
            return {}
        return {"rendered": shown.render(**self.given("style", "max_length", *options))}


def roll(params: Params) -> Json | Encoded:
    program = params.program()
    if len(params) == 1:  # the commonest request has only its text
        return Encoded(json_text(program.roll()))
    result = program.roll(params.variables(), **params.given("seed", "dice", "choices"))
    return _roll_json(result, params)


def roll_inline(params: Params) -> Encoded:
    options = params.given("seed", "dice") | {"dialect": params.dialect}
    message = params.namespace().roll_inline(params["text"], params.variables(), **options)
    results, room = [], params.handler.longest
    for result in message.results:  # each result repeats the definitions and variables that it read
        results.append(json_text(result))
        if (room := room - len(results[-1])) < 0:
            raise DiceError("The rolls of this message are too long to send.", hint="Send fewer at once.")
    rendered = message.render(**params.given("style", "max_length"))
    return Encoded(f'{{"results": [{", ".join(results)}], "rendered": {_encode(rendered)}}}')


def start(params: Params) -> Json | Encoded:
    state = params.program().start(params.variables(), **params.given("seed", "own_dice"))
    return _roll_json(state, params)


def resume(params: Params) -> Json | Encoded:
    if len(given := params.given("answer", "faces")) > 1:
        raise InvalidParams("`resume` takes `answer` or `faces`, not both.")
    stored = params["state"]
    if stored.get("source") not in (None, []) and _fits(stored["source"], _SCHEMA_OF["source"]):
        params.setdefault("source", stored["source"])
    state = params.namespace().resume(stored, seed=params.get("seed"))
    if given:
        if isinstance(state, Result):
            raise RollError("This roll is finished, and waits for nothing.", code="wrong_answer")
        state = state.answer(given["answer"]) if "answer" in given else state.supply(given["faces"])
    return _roll_json(state, params)


def _roll_json(state: Pending | Result, params: Params) -> Json | Encoded:
    """A finished or waiting roll. It includes the `source`, so that `resume` needs nothing else."""
    reply = params.given("source")
    if isinstance(state, Result):
        reply |= {"drawing": draw_finished(state.roll_view())} if params.get("draw") else {}
        reply |= params.rendered(state, "view")
        return Encoded(f"{json_text(state)[:-1]}, {_encode(reply)[1:]}" if reply else json_text(state))
    reply |= state.to_dict()
    reply |= {"drawing": draw_waiting(state.so_far())} if params.get("draw") else {}
    advice = [_fields(option, *option._fields) for option in state.options]
    reply |= {"waiting": True, "advice": advice, "figure": state.figure, "goal": state.goal}
    return reply | params.rendered(state, "advice")


def _may_estimate(params: Params) -> bool:
    return bool(params.get("estimate") or params.get("simulate"))


def _find_odds(params: Params) -> Odds:
    exact, estimate = params.get("simulate") is not True, _may_estimate(params)
    if "rolls" in params and not estimate:
        raise InvalidParams("`rolls` is for an estimate, which `estimate` or `simulate` asks for.")
    asked, steps = params.given("given", "field", "tolerance", "rolls", "seed"), params.handler.limits.odds
    options = OddsOptions(**asked, exact=exact, estimate=estimate, max_steps=steps)
    typed = params.typed_values()
    with time_limit(params.get("timeout")):
        return find_odds(params.program(), options, params.variables(typed))


def odds(params: Params) -> Json:
    found = _find_odds(params)
    return found.to_dict() | params.rendered(found, "width")


def chart(params: Params) -> Json:
    return draw_odds(_find_odds(params))


def sweep(params: Params) -> Json:
    if params.get("simulate") is True:
        raise InvalidParams("A sweep is exact where it can be, so it takes `estimate` and not `simulate`.")
    is_partial = params.given("start", "pause")
    if is_partial and "style" in params:
        raise InvalidParams("A part of a sweep has no table, so it takes no `style`.")
    typed = params.typed_values()
    with time_limit(params.get("timeout", _DEFAULT_TIMEOUT)):
        over = {
            name: typed.swept(name, values) if isinstance(values, str) else values
            for name, values in params["over"].items()
        }
        asked = params.given("given", "field", "tolerance")
        options = exact_first(params.handler.limits, _may_estimate(params), **asked)
        compile, figure = partial(params.namespace().compile, dialect=params.dialect), params.get("figure")
        grid = checked_grid(compile, params["texts"], over, params.variables(typed), options)
        if is_partial:
            swept = grid.partial_sweep(figure, params.get("start", 0), float(params.get("pause", math.inf)))
        else:
            swept = grid.sweep(figure)
    return swept.to_dict() | params.rendered(swept, "width")


def highlight(params: Params) -> Json:
    params.require_short()
    return {"colours": list(colours(params["text"]))}


def complete(params: Params) -> Json:
    params.require_short()
    if params.dialect:
        return {"start": params["offset"], "completions": []}
    return editing.completions(params.handler.engine, params["text"], params["offset"], params.sources())


def format(params: Params) -> Any:
    params.require_short()
    return to_json(format_source(params["text"], limits=params.handler.limits))


def translate(params: Params) -> Any:
    return to_json(params.handler.engine.translate(params["text"], params.dialect))


def escape(params: Params) -> str:
    return escaping.escape(params["text"], **params.given("style"))


def cancel(params: Params) -> None:
    """Does nothing. `Workers` handles a `cancel` as soon as it reads the message.

    Without workers, every earlier request already has its reply.
    """


def check(params: Params) -> Json:
    if not params.given("text", "source"):
        raise InvalidParams("`check` needs `text` or `source`.")
    faults: list[DiceError | DiceWarning] = []
    program = closing = None
    try:
        if "source" in params:
            faults += params.handler.faults(params.sources())
            closing = _closing_expression(params.handler.namespace(params.sources()).script)
        if "text" in params:
            program = params.program()
            faults += program.warnings
    except DiceError as error:
        # Compiling stops at the first error. A program that stands alone can be checked for the others.
        if "source" not in params and not params.dialect:
            with suppress(DiceError):
                faults += params.handler.engine_with(_TEXT, params["text"]).check(_TEXT)
        if not any(isinstance(fault, DiceError) for fault in faults):
            faults.append(error)
    inputs, defaults = (program.inputs, _defaults(program)) if program else ((), {})
    return {
        "errors": [_fault_json(fault) for fault in faults if isinstance(fault, DiceError)],
        "warnings": [_fault_json(fault) for fault in faults if isinstance(fault, DiceWarning)],
        "inputs": list(inputs),
        "defaults": to_json({name: defaults[name] for name in inputs if name in defaults}),
        "closing": to_json(closing),
    }


def inputs(params: Params) -> list[Json]:
    """The fields of a form for a text. An option of a drop-down query may read variables of its own."""
    program = params.program()
    needed, defaults, menus = needed_values(program), _defaults(program), dict[str, list[Json]]()
    if params.dialect == "roll20":
        from ..dialects.roll20 import drop_downs

        room = _MOST_TRANSLATED
        for wording, options in drop_downs(params["text"]):
            if (room := room - len(options) * len(params["text"])) < 0:
                break
            menus[wording] = [_option_json(params, *option, needed, defaults) for option in options]
    return [
        to_json(
            {"name": name, "label": label, "default": defaults.get(name), "options": menus.get(label, [])}
        )
        for name, label in needed.items()
    ]


def _option_json(
    params: Params, label: str, value: str, whole: str, needed: dict[str, str], defaults: dict[str, str]
) -> Json:
    """Describes a drop-down's option, and adds the variables that it reads to `needed` and `defaults`."""
    namespace = params.namespace()
    try:
        namespace.translate(whole, "roll20")
        text, program = namespace.translate(value, "roll20"), namespace.compile(value, dialect="roll20")
    except DiceError as error:
        return {"label": label, "text": None, "refusal": error.message}
    needed |= needed_values(program)
    defaults |= _defaults(program) | defaults
    return {"label": label, "text": text, "refusal": None}


def _defaults(program: Program) -> dict[str, str]:
    """The default of each `input` that has one, as it is written."""
    statements = statements_of(program)
    return {n.name: n.default.span.text for n in statements if isinstance(n, nodes.Input) and n.default}


def test(params: Params) -> Json:
    handler, timeout = params.handler, params.get("timeout", _DEFAULT_TIMEOUT)
    if ("name" in params) == bool(params.given("source", "text")):
        raise InvalidParams("`test` needs either a `name`, or a `source` or `text`.")
    if "name" in params:
        if (name := params["name"]) not in ruleset_names(handler.engine):
            hint = did_you_mean(name, ruleset_names(handler.engine))
            raise CheckError(f"There is no ruleset {quote(name)}.", hint=hint, code="unknown_name")
        examples = handler.engine.test(name, timeout=timeout)
    elif "source" in params and "text" in params:
        script = handler.engine.parse(params["text"])
        ending = "" if _closing_expression(script) else "\n0"  # a program needs a closing expression
        examples = params.namespace().compile(params["text"] + ending).test(timeout=timeout)
        # If the source is an `AfterFile`, its examples come first, and are left out here.
        own = sum(isinstance(node, nodes.Example) for node in script.statements)
        examples = examples[len(examples) - own :]
    elif isinstance(params.get("source"), list):
        with time_limit(timeout):
            examples = tuple([example for layer in params.layers() for example in layer.test()])
    else:
        name, text = (_SOURCE, params["source"]) if "source" in params else (_TEXT, params["text"])
        examples = handler.engine_with(name, text).test(name, timeout=timeout)
    return {"passed": all(each.passed for each in examples), "examples": list(map(_example_json, examples))}


def help(params: Params) -> Json:
    """Help on a topic, or an index. An index omits the rules' parameters, since defaults may be slow."""
    handler, word = params.handler, params.get("topic")
    if word == _SOURCE and "source" in params:
        params.require_short()
        return _help_json(reference(), [], []) | editing.index(handler.engine, params.sources())
    own = params.layers()
    own_rules = {name: rule for layer in own for name, rule in layer.items()}
    if word is None:
        return _help_json(reference(), [*own, *load_rulesets(handler.engine).values()], [])

    def rules_of(name: str) -> Ruleset | None:
        return handler.engine.load(name) if name in ruleset_names(handler.engine) else None

    entries, _, ruleset, rule = find_topic(word, handler.engine, own_rules, rules_of)
    if rule and ruleset is own_rules:
        ruleset = [layer for layer in own if rule.name in layer][-1]
    if not isinstance(ruleset, Ruleset):
        return _help_json(entries, [], [])
    reply = _help_json(entries, [ruleset], [rule] if rule else ruleset.values())
    if not rule:
        closing = _closing_expression(ruleset.script)
        reply["rulesets"][0] |= to_json({"source": ruleset.source, "closing": closing})
    return reply


METHODS: dict[str, Callable[[Params], Any]] = {
    method.__name__: method
    for method in (
        *(roll, roll_inline, start, resume, odds, chart, sweep),
        *(highlight, complete, format, translate, escape, check, inputs, test, help, cancel),
    )
}


def _closing_expression(script: nodes.Script) -> str | None:
    return next((n.span.text for n in script.statements[-1:] if not nodes.is_statement(n)), None)


def _fields(described: object, *names: str) -> Json:
    return {name: to_json(getattr(described, name)) for name in names}


def _fault_json(fault: DiceError | DiceWarning) -> Json:
    """An error or a warning, with its start and its end for an editor to underline."""
    described: Json = fault.to_dict()["error"] if isinstance(fault, DiceError) else {}
    span = fault.span and fault.span.as_typed()
    end_line, end_column = span.source.locate(span.end) if span else (1, 1)
    return described | {
        "message": fault.message,
        "hint": fault.hint,
        "file": None if fault.file == _TEXT else to_json(fault.file),
        "line": fault.line,
        "column": fault.column,
        "end_line": end_line,
        "end_column": end_column,
        "start": span.start if span else 0,
        "end": span.end if span else 0,
    }


def _example_json(example: ExampleResult) -> Json:
    error = example.error and _fault_json(example.error)
    return _fields(example, "title", "line", "passed") | {"error": error, "dice": example.dice}


def _help_json(
    entries: Iterable[Entry], rulesets: Iterable[Ruleset], rules: Iterable[RuleDescription]
) -> Json:
    return {
        "reference": [_fields(entry, *entry._fields) for entry in entries],
        "rulesets": [_fields(ruleset, "name", "doc") | {"rules": list(ruleset)} for ruleset in rulesets],
        "rules": list(map(_rule_json, rules)),
    }


def _rule_json(rule: RuleDescription) -> Json:
    parameters = [_fields(each, "name", "default", "rolls", "value", "kind") for each in rule.parameters]
    return _fields(rule, "name", "doc", "signature", "source", "examples") | {"parameters": parameters}
