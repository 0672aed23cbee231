"""The odds of many independent dice or members at once.

`readers` turns a need into `statistics`, and `single_die` finds what one die contributes to each statistic.
`algorithms` then combines the dice, by a closed form or by the walk over the `faces`. If no algorithm fits,
`enumeration` goes through the rolls.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import groupby
from typing import Any

from ...builtins.registry import Operation, rank
from ...values import Number, Value, simplest
from .. import costs
from ..budget import Budget
from ..distribution import Dist, certain, gathered
from ..needs import NOTHING, Need
from ..summaries import Projector
from ..table import kinds
from .algorithms import joint_statistics, sum_of_end
from .enumeration import enumerate_rolls
from .faces import Groups, walk_faces
from .readers import Build, Reader, Traits, read_fields
from .single_die import DieToRoll, Group, Part, Pool, merged, sums_of_die
from .statistics import ABSENT, FaceValue, NoClosedForm


def summarise(project: Projector, pool: Pool, need: Need) -> Dist:
    """The distribution of the pool's value, cut down to `need`."""
    budget = project.budget
    if need.scalar and need != NOTHING and (total := _total_of_term(budget, pool, need.clamp[1])):
        return total
    budget.charge(costs.POOL + costs.GROUP * len(pool.groups))
    groups = merged([group for group in pool.groups if not isinstance(group[0], DieToRoll) or group[0].kept])
    try:
        if pool.term is None:
            reader = Reader(project, _traits(pool, groups), need, pool.plan)
            statistics, build = reader.statistics, reader.build
        elif pool.term.die.shows == "record":
            statistics, build = read_fields(pool.term.die, need)
        else:
            raise NoClosedForm
        return _built(budget, joint_statistics(budget, groups, statistics, pool.drawn), build)
    except NoClosedForm:
        return enumerate_rolls(project, pool, need)


def _total_of_term(budget: Budget, pool: Pool, cap: float) -> Dist | None:
    """The total of the usual pool, which has identical dice and at most one keep. It needs no `Reader`."""
    if len(pool.groups) != 1 or pool.term or not (plan := pool.plan):
        return None
    ((source, count),) = pool.groups
    if not isinstance(source, DieToRoll) or source.scoring or not source.kept:
        return None
    if plan.selections and (len(plan.selections) > 1 or plan.scoring or source.spawns):
        return None
    budget.charge(costs.TERM)
    if source.die.listed or source.plan.triggers or source.standing or plan.remaps or plan.scoring:
        die = sums_of_die(budget, source, (FaceValue(plan.remaps, plan.scoring),), count, False).ended
    else:
        budget.charge(costs.FACE * source.die.sides)
        die = Dist(dict.fromkeys(source.die.faces, 1), source.die.sides)
    if kinds(die.weights) != {int} or max(map(abs, die.weights)) * count >= budget.small:
        return None
    highest, kept = plan.selections[0].survivors(count) if plan.selections else (True, count)
    return sum_of_end(budget, die, count, highest, kept, cap)


def _built(budget: Budget, found: Dist, build: Build) -> Dist:
    """Turns the joint distribution of the statistics into the distribution of the values from `build`."""
    if not found.weights:
        return found
    figures = [*map(list, zip(*found.weights, strict=True)), [0] * len(found.weights)]
    budget.charge(len(found.weights) * costs.FACE * (len(figures) - 1))
    figures = [
        list(map(_simplest, column)) if Fraction in map(type, column) else column for column in figures
    ]
    return gathered(budget, build(figures), found.weights.values(), found.denominator)


def _simplest(figure: Value) -> Value:
    return simplest(figure) if type(figure) is Fraction else figure


def against(
    project: Projector, operation: Operation, kind: str, sides: Sequence[Sequence[Part]], need: Need
) -> Dist:
    """The distribution of an operation that compares two pools by its grouping. May raise `NoClosedForm`."""
    budget, pools = project.budget, list(map(merged, sides))
    members: list[Any] = [member for pool in pools for member, _ in pool]
    values = {value for member in members for value in member.weights}
    budget.charge(costs.POOL + costs.FACE * len(values) * len(members))
    if not all([isinstance(value, (Number, str)) or value is ABSENT for value in values]):
        raise NoClosedForm
    faces = sorted(values - {ABSENT}, key=rank, reverse=True)
    if operation.grouping and operation.grouping.pair:
        budget.charge(len(faces) ** 3 // 3 * costs.LOOKUP)
    # Pools of all sizes share a reader, and what it has cached.
    key = id(project), operation, kind, need, *faces
    reader = budget.recall(key) or budget.remember(
        key, Reader(project, Traits(kind, 0), need, against=(operation.grouping, faces))
    )
    faces = faces + [ABSENT] * (ABSENT in values)
    groups = Groups(
        [count for pool in pools for _, count in pool],
        [[member.weights.get(face, 0) for face in faces] for member in members],
        [member.denominator for member in members],
        split=len(pools[0]),
    )
    statistics = reader.statistics
    found = walk_faces(budget, groups, statistics, [faces] * len(statistics)) if statistics else certain(())
    return _built(budget, found, reader.build)


def _traits(pool: Pool, groups: tuple[Group, ...]) -> Traits:
    fewest = sum(
        [count for source, count in groups if not (type(source) is Dist and ABSENT in source.weights)]
    )
    dice = [source for source, _ in groups if isinstance(source, DieToRoll)]
    types = frozenset([source.die for source, _ in pool.groups if isinstance(source, DieToRoll)])
    alike = len({source.die for source in dice}) == 1 and all(source.shows_one_number for source in dice)
    in_order = len(dice) == len(list(groupby([source for source, count in pool.groups if count])))
    simple = in_order and all(source.shows_one_number and not source.scoring for source in dice)
    scored = any(source.scoring for source in dice)
    return Traits(pool.kind, fewest, scored, types, dice[0].die if alike else None, simple)
