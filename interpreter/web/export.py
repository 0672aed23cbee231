"""Writes the playground as a static site: the page, and a zip of this package for Pyodide to run."""

import io
import json
import re
from collections.abc import Iterator
from importlib import import_module, metadata
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from attrs import asdict

from .. import DiceError, Limits
from ..errors import quote
from ..syntax import parser as dicelang_parser
from ..syntax.grammars import Grammar
from . import POLICY, STATIC, files_in, policy_text

PYODIDE_VERSION = "314.0.8"
_PYODIDE_CDN = f"https://cdn.jsdelivr.net/pyodide/v{PYODIDE_VERSION}/full/"
_PYODIDE_FILES = (
    "pyodide.mjs",
    "pyodide.asm.mjs",
    "pyodide.asm.wasm",
    "pyodide-lock.json",
    "python_stdlib.zip",
)
_FOLDER_URL = re.compile(r"https?://[\w.-]+(:[0-9]+)?(/[\w.~%@+/-]*)?", re.ASCII)  # safe in a CSP

_EXPORTED = Path(__file__).with_name("exported")
_MANIFEST = "dicelang-site.json"  # the worker's settings, and the files that a later export may replace
_POLICY_PLACE = b"<!-- policy -->"

# What the handler imports, by distribution. The other dependencies serve the terminal, or read and
# lock the user's files, of which a browser has none.
_LIBRARIES = {"attrs": ("attr", "attrs"), "lark": ("lark",), "wcwidth": ("wcwidth",)}
# In a checkout, these packages are in three separate folders.
_OWN = ("dicelang", "dicelang.grammar", "dicelang.rulesets")
_SUFFIXES = {".py", ".lark", ".dice", ".json"}


def export(destination: str, pyodide: str | None, limits: Limits) -> None:
    """`pyodide` is a folder to copy Pyodide from, or the URL of a folder that the site loads it from."""
    folder, pyodide = Path(destination), _PYODIDE_CDN if pyodide is None else pyodide
    try:
        earlier = _earlier_export(folder)
        _write(folder, _site(pyodide, limits), earlier)
    except OSError as error:
        message = f"Cannot export: {quote(str(error.filename or folder))}: {error.strerror}."
        raise DiceError(message, code="file") from error


def _site(pyodide: str, limits: Limits) -> dict[str, bytes]:
    paths = files_in(STATIC) | files_in(_EXPORTED)
    if "://" in pyodide:
        url = source = _checked_url(pyodide)
    else:
        url, source = "pyodide/", ""
        paths |= {url + path.name: path for path in _pyodide_files(Path(pyodide))}
    files = {name: path.read_bytes() for name, path in paths.items()} | {"dicelang.zip": archive()}
    files["index.html"] = files["index.html"].replace(_POLICY_PLACE, _policy_tag(source).encode())
    manifest = {"pyodide": url, "limits": asdict(limits), "files": sorted(files)}
    return {_MANIFEST: json.dumps(manifest, indent=2).encode()} | files


def _checked_url(url: str) -> str:
    if not _FOLDER_URL.fullmatch(url) or url.endswith((".js", ".mjs")):
        hint = f"Give the folder that holds pyodide.mjs, such as {_PYODIDE_CDN}"
        raise DiceError(f"{quote(url)} is not the http or https address of a folder.", hint=hint)
    return url.removesuffix("/") + "/"


def _pyodide_files(folder: Path) -> list[Path]:
    for name in _PYODIDE_FILES:
        if not (folder / name).is_file():
            hint = f"npm has one: the package `pyodide`, of which version {PYODIDE_VERSION} is tested."
            message = f"{quote(str(folder))} is not a folder of Pyodide: it has no {name}."
            raise DiceError(message, hint=hint, code="file")
    return [folder / name for name in _PYODIDE_FILES]


def _policy_tag(pyodide_source: str) -> str:
    added = {"script-src": f"'wasm-unsafe-eval' {pyodide_source}", "connect-src": pyodide_source}
    policy = {name: f"{sources} {added.get(name, '')}".strip() for name, sources in POLICY.items()}
    return f'<meta http-equiv="Content-Security-Policy" content="{policy_text(policy)}">'


def _earlier_export(folder: Path) -> set[Path]:
    """The files of an earlier export in the folder.

    Raises an error unless the folder is an earlier export or empty, apart from hidden entries like `.git`.
    """
    if not folder.exists() or all(path.name.startswith(".") for path in folder.iterdir()):
        return set()
    try:
        names = {_MANIFEST, *json.loads((folder / _MANIFEST).read_bytes())["files"]}
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        message = f"{quote(str(folder))} is neither empty nor an earlier export."
        raise DiceError(message, hint="Name a new folder.", code="file") from None
    return {path for path in folder.rglob("*") if path.relative_to(folder).as_posix() in names}


def _write(folder: Path, files: dict[str, bytes], earlier: set[Path]) -> None:
    for name in files:
        if (folder / name).exists() and folder / name not in earlier:
            message = f"{quote(str(folder / name))} is in the way, and is not from an earlier export."
            raise DiceError(message, hint="Move it, or name a new folder.", code="file")
    for path in earlier:
        path.unlink()
    # The manifest is written first, so that an interrupted export can be replaced.
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def archive() -> bytes:
    zipped = io.BytesIO()
    with ZipFile(zipped, "w") as file:
        for name, content in sorted(dict(_archive_members()).items()):
            file.writestr(ZipInfo(name), content, ZIP_DEFLATED)
    return zipped.getvalue()


def _archive_members() -> Iterator[tuple[str, bytes]]:
    """What Python in a browser needs: `packages/` for its path, `cache/` for its cache, and `licences/`."""
    for package in [*_OWN, *(package for packages in _LIBRARIES.values() for package in packages)]:
        folder = Path(import_module(package).__path__[0])
        for path in folder.rglob("*"):
            if path.suffix in _SUFFIXES:
                name = Path("packages", *package.split("."), path.relative_to(folder))
                yield name.as_posix(), path.read_bytes()
            if path.suffix == ".lark" and package == "dicelang.grammar":
                # A browser would take seconds to build each parser.
                grammar = dicelang_parser.grammar() if path.stem == "dicelang" else Grammar(path.stem)
                yield f"cache/dicelang/{grammar.file_name}", grammar.saved()
    for library in _LIBRARIES:
        for file in metadata.files(library) or ():
            if file.name.startswith("LICENSE"):
                yield f"licences/{library}/{file.name}", file.read_binary()
