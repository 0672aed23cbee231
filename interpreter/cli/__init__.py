"""The `dicelang` command: runs the subcommand that the arguments name, and gives the exit status.

Each subcommand imports what it needs when it runs, so that a plain roll starts quickly.
"""

import gc
import io
import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

from .. import CheckError, DiceError, View, __version__, escaping
from ..errors import quote
from . import console, settings
from .console import UsageError

_INTERRUPTED = 130
_PIPE_CLOSED = 141
_SECONDS_TO_STOP = 3  # the wait for a stopped server's last replies, which its client may never read


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit status: 0, or 1 for an error in a program or a file, or 2 for wrong arguments.

    It is 130 after Ctrl-C, and 141 if the output was closed early.
    """
    _prepare_streams()
    try:
        return _run(sys.argv[1:] if arguments is None else arguments)
    except KeyboardInterrupt:
        console.complain("\nstopped" if console.is_terminal(sys.stderr) else "stopped")
        return _INTERRUPTED
    except OSError as error:
        # Redirect standard output, or Python would flush it again at exit and report a second error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _PIPE_CLOSED
        console.note(f"dicelang: {error.strerror}")
        return 1


def _prepare_streams() -> None:
    sys.set_int_max_str_digits(0)  # the user may raise the `digits` limit past Python's own
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, io.StringIO())
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _run(arguments: Sequence[str]) -> int:
    args = None
    try:
        args = settings.read_arguments(arguments)
        return _SUBCOMMANDS[args.command](args) or 0
    except UsageError as error:
        console.note(f"dicelang: {error}")
        console.complain("`dicelang --help` shows how to call it.")
        return 2
    except DiceError as error:
        if args:
            settings.advise_quotes(error, args)
        console.report(error, as_json=bool(args and args.json))
        return 1
    finally:
        sys.stdout.flush()


def _roll(args: Namespace) -> None:
    compile = settings.compiler_for(args)
    program = compile(" ".join(args.texts), dialect=args.dialect)
    dice, rng, variables = args.dice, args.rng, dict[str, Any]()
    if args.set or args.vars:
        from .variables import read_variables

        variables, _ = read_variables(args, compile, [program], {})
    console.warn(program.warnings)
    given: dict[str, Any] = {"rng": rng, "dice": dice, "choices": args.choices}
    view: View = "line" if args.brief else "steps" if args.explain else "result" if args.quiet else "summary"
    for number in range(args.times or 1):
        if number and not (args.brief or args.json or args.quiet):
            print()
        if console.may_ask(args.json, args.best, dice):
            from .asking import Asker

            asker, own_dice = Asker(args.best), dice is not None and rng is None
            result = asker.finish(program.start(variables, own_dice=own_dice, **given))
        else:
            asker, result = None, program.roll(variables, **given)
        if number == 0:
            console.warn(result.warnings[len(program.warnings) :])
        if args.json:
            console.print_json(result.to_dict(whole_files=True))
        elif asker and view == "summary" and not args.format:
            print(asker.summary(result))
        else:
            print(result.render(args.format or console.style(), view=view))


def _odds(args: Namespace) -> None:
    from .odds import OddsCommand

    if not args.texts and not args.file:
        raise UsageError("`odds` needs a text, such as `dicelang odds 2d6`")
    compile = settings.compiler_for(args)
    programs = [(text or args.file[-1], compile(text, dialect=args.dialect)) for text in args.texts or [""]]
    OddsCommand(args, programs, compile, {}, console.style()).run()


def _dice_files(folder: str) -> Iterator[str]:
    """The `.dice` files under a folder, except hidden ones such as an editor's, or those in `.venv`."""
    for top, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (os.path.join(top, name) for name in names if name.endswith(".dice") and name[0] != ".")


def _expand_folders(targets: Sequence[str], rulesets: Sequence[str]) -> Iterator[str]:
    """Replaces each folder with its `.dice` files. A ruleset's name wins over a file of that name."""
    for target in targets:
        if target in rulesets or not os.path.exists(target):
            yield target
        elif os.path.isdir(target):
            if not (files := sorted(_dice_files(target))):
                raise CheckError(f"There is no `.dice` file in {quote(target)}.")
            yield from files
        else:
            yield target if os.path.dirname(target) or "." in target else os.path.join(os.curdir, target)


def _test(args: Namespace) -> int:
    engine = settings.make_engine(args.limits)
    failures = 0
    for target in _expand_folders(args.texts or engine.rulesets(), engine.rulesets()):
        try:
            failures += console.report_examples(target, engine.test(target))
        except DiceError as error:
            console.report(error)
            failures += 1
    return int(failures > 0)


def _check(args: Namespace) -> int:
    if not args.texts:
        raise UsageError("`check` needs a file")
    engine = settings.make_engine(args.limits)
    status = 0
    for target in _expand_folders(args.texts, engine.rulesets()):
        try:
            faults = engine.check(target)
        except DiceError as error:
            faults = (error,)
        errors = sum(isinstance(fault, DiceError) for fault in faults)
        for fault in faults:
            console.report(fault) if isinstance(fault, DiceError) else console.warn([fault])
        counts = {"error": errors, "warning": len(faults) - errors}
        found = ", ".join(console.counted(count, noun) for noun, count in counts.items() if count)
        print(f"{escaping.plain(target)}: {found or 'ok'}")
        status |= errors > 0
    return status


def _fmt(args: Namespace) -> int:
    from .formatting import format_files, format_input

    if args.texts == ["-"]:
        return format_input(args.limits, args.check)
    if not args.texts or "-" in args.texts:
        raise UsageError("`fmt` needs files or folders, or else `-` alone for standard input")
    return format_files(list(_expand_folders(args.texts, ())), args.limits, args.check)


def _help(args: Namespace) -> None:
    from ..help import HelpWriter

    writer = HelpWriter(settings.open_session(args), console.width())
    print("\n\n".join(map(writer.topic, args.texts)) or writer.overview("dicelang help"))


def _repl(args: Namespace) -> int:
    from .repl import Shell

    shell = Shell(settings.open_session(args), json=args.json, best=args.best)
    shell.apply_options(args)
    if not console.is_terminal(sys.stdin):
        return shell.run_piped()
    print(f"dicelang {__version__}. Try `4d6kh3`, `1d20 + 5 vs 15` or `:odds 2d6`.")
    print("`:help` lists the commands, Tab completes, Ctrl-D leaves.")
    if not console.is_capable(sys.stdout):
        return shell.run_prompt(shell.read_plainly)
    gc.disable()  # importing makes no garbage, and garbage collection would delay the prompt
    from .prompt import line_editor

    gc.freeze()
    gc.enable()
    return shell.run_prompt(line_editor(shell))


def _lsp(args: Namespace) -> None:
    try:
        from ..lsp import serve
    except ImportError:
        hint = "Install dicelang's `lsp` extra, `dicelang[lsp]`."
        raise DiceError("`dicelang lsp` needs pygls.", hint=hint) from None
    serve(settings.make_engine(args.limits))


def _lines(stream: BinaryIO, longest: int) -> Iterator[bytes]:
    """The stream's non-blank lines. A line of more than `longest` bytes is cut to `longest + 1` bytes."""
    while line := stream.readline(min(longest + 1, sys.maxsize)):
        rest = line
        while len(line) > longest and rest and not rest.endswith(b"\n"):
            rest = stream.readline(1 << 16)
        if len(line) > longest or not line.isspace():
            yield line


def _serve(args: Namespace) -> int:
    from ..rpc import Handler

    if sys.stdin is None:
        return 0
    if args.workers:
        return _serve_with_workers(args)
    # Requests come from strangers, so they do not see the configuration folder, which holds the macros.
    handler = Handler(args.limits, settings.search_path(), args.dialect)
    for line in _lines(sys.stdin.buffer, handler.longest):
        if reply := handler.handle(line):
            sys.stdout.write(reply + "\n")  # `print` would write twice to an unbuffered stream
            sys.stdout.flush()
    return 0


def _serve_with_workers(args: Namespace) -> int:
    """Serves until the input ends or a signal comes. A signal first cancels the unanswered requests."""
    import signal
    from threading import Timer

    from ..rpc.workers import Workers

    workers, status = Workers(args.workers, args.limits, settings.search_path(), args.dialect), 0

    def stop(number: int, _: object) -> None:
        nonlocal status
        signal.signal(number, signal.SIG_DFL)  # so the timer, or a second signal, ends the process
        status, timer = 128 + number, Timer(_SECONDS_TO_STOP, signal.raise_signal, [number])
        timer.daemon = True
        timer.start()
        workers.stop()

    signal.signal(signal.SIGTERM, stop)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # a background job ignores Ctrl-C
        signal.signal(signal.SIGINT, stop)
    # Python aborts at exit if a thread is still reading `sys.stdin`, and under `python -u` a signal would cut
    # short a write to `sys.stdout`. So both get new streams.
    requests = _lines(os.fdopen(os.dup(sys.stdin.fileno()), "rb"), workers.longest)
    with open(1, "w", encoding="ascii", closefd=False) as output:
        workers.serve(requests, lambda reply: print(reply, file=output, flush=True))
    if status == _INTERRUPTED:
        raise KeyboardInterrupt
    return status


def _web(args: Namespace) -> None:
    if args.export is None:
        from ..web import serve

        serve(args.port, args.limits, open_browser=not args.no_open)
        return
    import shlex

    from ..web.export import export

    export(args.export, args.pyodide, args.limits)
    print("The site is written. Put its folder on any web host, or view it on this machine with")
    print(f"  python3 -m http.server --bind 127.0.0.1 --directory {shlex.quote(args.export)}")
    print("A browser will not run it from a file: address.")


_SUBCOMMANDS = {
    run.__name__[1:]: run for run in (_roll, _odds, _test, _check, _fmt, _help, _repl, _lsp, _serve, _web)
}
