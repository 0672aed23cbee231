"""Shortens the names of things that are shown together, and keeps the words that tell them apart."""

import re
from collections.abc import Iterable
from typing import Any

_WORD = re.compile(r"[\w.]{1,13}\s*|\W\s*")


def told_apart(names: Iterable[str], length: int, gap: str = "...") -> list[str]:
    """Shortens each long name to its start and the words around its forks, where other names differ."""
    names, tree = list(names), dict[str, Any]()
    if all(len(name) <= length for name in names):
        return names
    for name in names:
        branch = tree
        for word in [*_WORD.findall(name), ""]:
            branch = branch.setdefault(word, {})
    return [name if len(name) <= length else _around_forks(name, tree, length, gap) for name in names]


def _around_forks(name: str, tree: dict[str, Any], length: int, gap: str) -> str:
    words, forks = _WORD.findall(name), []
    for place, word in enumerate([*words, ""]):
        forks += [place] if len(tree) > 1 else []
        tree = tree[word]

    def distance(place: int) -> int:
        """Ranks a word. The words after a fork tell names apart better than the words before it."""
        return min(
            [3 * place + 4, *(place - fork if place >= fork else 3 * (fork - place) for fork in forks)]
        )

    kept, short = set(), name[: length - len(gap)] + gap
    for place in sorted(range(len(words)), key=distance):
        kept.add(place)
        shown = sorted(kept)
        parts = [words[at] if at == 0 or at - 1 in kept else gap + words[at] for at in shown]
        longer = "".join(parts) + (gap if shown[-1] < len(words) - 1 else "")
        if len(longer) > length:
            break
        short = longer
    return short
