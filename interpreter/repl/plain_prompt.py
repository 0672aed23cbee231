"""The prompt for a terminal that cannot move its cursor."""

from ..terminal import console
from .commands import Quit
from .shell import Shell


def converse(shell: Shell) -> None:
    while True:
        try:
            text = input("dice> ")
            while shell.wants_more(text):
                text += "\n" + input("  ... ")
            shell.enter(text)
        except KeyboardInterrupt:
            console.say("\nstopped")
        except UnicodeDecodeError:
            console.complain("error: that line is not in the terminal's encoding.")
        except (EOFError, Quit):
            console.say()
            return
