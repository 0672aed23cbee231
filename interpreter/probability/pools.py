"""The distribution of a pool of independent dice or list members, as far as it is needed."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..library.plan import Plan
from ..library.terms import Term
from ..values import Number, Value, countable
from .budget import Budget
from .chains import Unrolled
from .dist import Dist, mapped
from .figures import ABSENT, Group, Members, figures
from .glimpses import Projector
from .listing import list_rolls
from .needs import Need
from .readers import Reading, Traits, Unreadable, read_fields


class Pool(NamedTuple):
    """`plan` is what remains to be applied to dice. `term` is set if they are symbols."""

    kind: str
    groups: tuple[Group, ...]
    plan: Plan | None = None
    term: Term | None = None
    scored: bool = False

    @classmethod
    def of_term(cls, term: Term) -> "Pool":
        groups = ((Unrolled(term.die, term.plan), term.count),) if term.count else ()
        return cls("dice", groups, term.plan.settled(), term if term.symbolic else None)


def merged(groups: Sequence[Group]) -> tuple[Group, ...]:
    counts: Counter[Any] = Counter()
    for source, count in groups:
        counts[source] += count
    return tuple((source, count) for source, count in counts.items() if count)


def _traits(budget: Budget, pool: Pool, groups: Sequence[Group]) -> Traits:
    dice = [source for source, _ in groups if isinstance(source, Unrolled)]
    values: list[Value] = [
        value for source, _ in groups if isinstance(source, Members) for value in source.dist.weights
    ]
    budget.charge(2 * len(values))
    absent = any(value is ABSENT for value in values)
    values = [value for value in values if value is not ABSENT]
    numbers = all([isinstance(value, Number) for value in values]) and all(
        s.die.shows == "number" for s in dice
    )
    shows: str | None = "number"
    if not numbers and (dice or any(countable(value) is None for value in values)):
        shows = (
            "text" if all([type(value) is str or countable(value) is not None for value in values]) else None
        )
    single = all(
        len(s.standing) == (s.follow is None)
        and not (s.plan.pooled and s.plan.triggers)
        and all(trigger.effect.strikes for trigger in s.plan.triggers)
        for s in dice
    )
    kinds = {source.die for source in dice}
    alike = kinds.pop() if single and len(kinds) == 1 else None
    fewest = 0 if absent else sum([count for _, count in groups])
    return Traits(pool.kind, any(source.scoring for source in dice), fewest, alike, numbers, shows)


def summarise(budget: Budget, project: Projector, pool: Pool, need: Need) -> Dist:
    budget.charge(400 + 30 * len(pool.groups))
    groups = merged([group for group in pool.groups if not isinstance(group[0], Unrolled) or group[0].kept])
    try:
        if pool.term is None:
            reading = Reading(project, _traits(budget, pool, groups), pool.plan, need)
            readers, build = reading.readers, reading.build
        elif pool.term.die.shows == "record":
            readers, build = read_fields(pool.term.die, need)
        else:
            raise Unreadable
        found = figures(budget, groups, readers)
        if need.scalar and pool.kind == "dice" and pool.term is None and readers:
            return Dist({figure: weight for (figure,), weight in found.weights.items()}, found.denominator)
        return mapped(budget, found, build, 10 + 10 * len(readers))
    except Unreadable:
        return list_rolls(budget, project(need), pool, need)
