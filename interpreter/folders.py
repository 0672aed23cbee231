"""The user's own folders. platformdirs would do, but importing it would slow every command."""

import os
import sys


def _folder(variable: str, on_unix: str, on_mac: str) -> str | None:
    base = os.environ.get(variable, "")
    if not os.path.isabs(base):
        if sys.platform == "win32":
            base = os.environ.get("LOCALAPPDATA", "")
        else:
            base = os.path.expanduser(on_mac if sys.platform == "darwin" else on_unix)
    return os.path.join(base, "dicelang") if os.path.isabs(base) else None


def cache_folder() -> str | None:
    return _folder("XDG_CACHE_HOME", "~/.cache", "~/Library/Caches")


def config_folder() -> str | None:
    return _folder("XDG_CONFIG_HOME", "~/.config", "~/Library/Application Support")


def state_folder() -> str | None:
    return _folder("XDG_STATE_HOME", "~/.local/state", "~/Library/Application Support")
