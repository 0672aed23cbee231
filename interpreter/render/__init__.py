"""Shows rolls and odds as text, Markdown, HTML, data and pictures.

`model` turns a roll's trace into lines, and `roll` writes those lines. `rows` reduces odds to rows, `tables`
writes those rows, and `plot` draws them with matplotlib. `drawing` gives both lines and rows to the page.
"""

from ..escaping import StyleName


class Renderable:
    """Gives a class with a `render` method its text for `print`, and its HTML for a notebook."""

    __slots__ = ()

    def render(self, style: StyleName = "text") -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return self.render("html")
