"""Content hashes. Those of images are remembered, so that a rerun need not read every one."""

import hashlib
import json
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from armsclf.store.files import PRIVATE_FOLDER, plain

UNREADABLE = "unreadable"
# A file this young could change again within one tick of the file system's clock.
_SETTLING_SECONDS = 2
_ENTRY = re.compile(r"^([0-9a-f]{64}) ([0-9a-f]{64})$", re.MULTILINE)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_hash(value: object) -> str:
    """The SHA-256 of anything that `plain` can turn into JSON, arrays included."""
    return hashlib.sha256(json.dumps(plain(value), sort_keys=True).encode()).hexdigest()


def array_hash(array: NDArray[Any]) -> str:
    """Far quicker than `content_hash`."""
    return hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()


class ImageHashes:
    """Jobs append to one file without a lock: an entry that gets lost or torn is just worked out again."""

    def __init__(self, out: Path) -> None:
        self._path = out / PRIVATE_FOLDER / "hashes.txt"
        text = self._path.read_text(encoding="latin-1") if self._path.exists() else ""
        self._known = dict(_ENTRY.findall(text))

    def of(self, image: Path) -> str:
        """The SHA-256 of an image's file, or a hash of both files of a .hdr and .img pair."""
        stem, is_pair, compression = re.sub(r"\.hdr(\.gz)?$", r".img\1", image.name).rpartition(".img")
        try:
            if is_pair and compression in ("", ".gz"):
                halves = [image.with_name(stem + half + compression) for half in (".hdr", ".img")]
                return content_hash([self._of_file(half) for half in halves])
            return self._of_file(image)
        except OSError:
            return UNREADABLE

    def _of_file(self, path: Path) -> str:
        # Copying and unpacking preserve the modification time, but never the change time.
        facts = path.stat()
        stamp = content_hash([path.name, facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns])
        if stamp in self._known:
            return str(self._known[stamp])
        settled = time.time() - facts.st_ctime >= _SETTLING_SECONDS
        digest = file_hash(path)
        if settled:
            self._known[stamp] = digest
            with suppress(OSError):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with self._path.open("a") as entries:
                    entries.write(f"{stamp} {digest}\n")
        return digest
