"""Telling the files that armsclf wrote from all others, by their content alone."""

import re
from enum import Enum, auto
from pathlib import Path

from armsclf.store.files import PRIVATE_FOLDER, write_text
from armsclf.store.hashes import content_hash

# For files of which no hash was kept: those of 0.1.0, and of a folder copied without its hidden files.
_CELL, _REST = rb"[^\t\r\n]*\t", rb"[^\r\n]*\n"
_LOOKS = {
    "cohort.tsv": rb"participant_id\tsession_id\timage\tincluded\treason%b(%b(true|false)\t%b)*"
    % (_REST, _CELL * 3, _REST),
    "qc.tsv": rb"participant_id\tsession_id\tstatus\t%b(%b(pass|warn|fail)\t%b)*" % (_REST, _CELL * 2, _REST),
    "*.html": rb"<!DOCTYPE html>\n.*\n<p>Made by armsclf [^\n]*</p>\n</footer>\n.*</body>\n</html>",
    "figures/quality.png": rb"\x89PNG.{8}IHDR\x00\x00\x08\x70.{0,40}Matplotlib.*",  # 2160 pixels wide
    "figures/quality.pdf": rb"%PDF.*/Producer \(Matplotlib pdf backend [^)]*\) >>.*%%EOF\n",  # no date
    "*provenance.json": rb'\{\n.*\n  "versions": \{\n    "armsclf": .*\}\n',
    "dataset_description.json": rb'\{\n.*\n      "Name": "armsclf",\n.*\}\n',
    ".bidsignore": rb"/\*\.html\n/\*\.tsv\n.*",
}


class Author(Enum):
    ARMSCLF = auto()
    PROBABLY_ARMSCLF = auto()  # There is no hash by which to rule out an edit.
    SOMEONE_ELSE = auto()


class Ledger:
    """The hashes of what was last written under each name. Each name has an entry file of its own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def author(self, name: str, digest: str) -> Author:
        if known := self._known(name):
            return Author.ARMSCLF if digest in known else Author.SOMEONE_ELSE
        return Author.PROBABLY_ARMSCLF if self._looks_ours(name) else Author.SOMEONE_ELSE

    def enter(self, name: str, digest: str, present: str | None = None) -> None:
        """Note a file before it is moved in. A kill may leave the `present` one, so that is not forgotten."""
        known = self._known(name)
        if digest not in known:
            write_text(self._entry(name), " ".join([digest, *(one for one in known if one == present)]))

    def _known(self, name: str) -> list[str]:
        try:
            return self._entry(name).read_text(encoding="latin-1").split()
        except FileNotFoundError:
            return []

    def _entry(self, name: str) -> Path:
        return self._folder / PRIVATE_FOLDER / "written" / content_hash(name)[:24]

    def _looks_ours(self, name: str) -> bool:
        looks = (look for pattern, look in _LOOKS.items() if Path(name).match(pattern))
        return any(re.fullmatch(look, (self._folder / name).read_bytes(), re.DOTALL) for look in looks)
