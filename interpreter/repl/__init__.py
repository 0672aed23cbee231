"""The REPL, at a terminal or with its input piped."""

import gc
import sys

from ..terminal import console
from .shell import Shell

__all__ = ["Shell", "start"]


def start(shell: Shell) -> int:
    """Gives the exit status."""
    if not console.is_terminal(sys.stdin):
        from .piped import run_piped

        return run_piped(shell)
    shell.chatty = True
    console.say(shell.WELCOME)
    gc.disable()  # importing makes no garbage, and looking for it would delay the prompt
    if console.is_capable(sys.stdout):
        from .prompt import converse
    else:
        from .plain_prompt import converse
    gc.freeze()
    gc.enable()
    converse(shell)
    return 0
