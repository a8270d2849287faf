"""Environment variables that libraries read as they load: thread counts and cache folders.

This module imports nothing heavy, so that it can run before numpy does.
"""

import os
import tempfile
from pathlib import Path

from armsclf.threads import ONE_THREAD


def process_environment() -> dict[str, str]:
    """What to add to the environment of a process that is all ours: the command, or a worker."""
    caches = {"MPLCONFIGDIR": "matplotlib"}
    # numba caches beside the source, or else under the home folder. With neither, it refuses to load.
    if not _writable(Path(__file__).with_name("__pycache__")) and not _writable(_user_cache()):
        caches["NUMBA_CACHE_DIR"] = "numba"
    unset = {name: folder for name, folder in caches.items() if name not in os.environ}
    return ONE_THREAD | {name: str(_private_temporary_folder() / folder) for name, folder in unset.items()}


def _user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111


def _writable(folder: Path) -> bool:
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    return nearest.is_dir() and os.access(nearest, os.W_OK)


def _private_temporary_folder() -> Path:
    """The same folder from run to run, unless someone else could have put code into it."""
    user = os.getuid() if hasattr(os, "getuid") else 0
    folder = Path(tempfile.gettempdir()) / f"armsclf-cache-{user}"
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != user:
        return Path(tempfile.mkdtemp(prefix="armsclf-cache-"))
    return folder
