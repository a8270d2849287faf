"""What the text of a cell means: missing, an error, or a spelling of a category."""

import re
import unicodedata
from fnmatch import fnmatchcase

UNSAVED_FORMULA = "#FORMULA!"
SEX_NAMES = ("sex", "gender")

_BLANK = frozenset({"", "n/a", "#n/a", "#nv", "nan", "<na>", "#null!"})
# These mean "missing" too, unless the user names one as a label.
_PLACEHOLDERS = frozenset({"na", "n.a.", "n.a", "null", ".", "-", "--", "–", "—", "?"})
_YES_OR_NO = frozenset({"yes", "no", "y", "n", "true", "false"})
_SEXES = {
    **dict.fromkeys(("m", "male", "man", "männlich"), "M"),
    **dict.fromkeys(("f", "female", "woman", "w", "weiblich"), "F"),
    **dict.fromkeys(("o", "other"), "other"),
}


# Errors in any language, such as #REF! and #DIV/0!, and a column too narrow to show its number.
_SPREADSHEET_ERROR = re.compile(r"(#[A-ZÀ-Ý¡¿/0]{3,}[!?]|Err:\d{3}|#{4,})( in cell \w+)?")


def name_key(name: str) -> str:
    """A column's name without case, spaces and underscores."""
    return "".join(name.casefold().replace("_", " ").split())


def matches(name: str, pattern: str) -> bool:
    """Whether a shell-style pattern takes in a column, in any case."""
    return fnmatchcase(name.lower(), pattern.lower())


def is_blank(cell: str) -> bool:
    return cell.lower() in _BLANK


def is_placeholder(cell: str) -> bool:
    return is_blank(cell) or cell.lower() in _PLACEHOLDERS


def is_spreadsheet_error(cell: str) -> bool:
    return bool(_SPREADSHEET_ERROR.fullmatch(cell)) and not is_blank(cell)


def is_yes_or_no(cell: str) -> bool:
    return spelling_key(cell) in _YES_OR_NO


def spelling_key(label: str) -> str:
    """What two spellings of one label share: case, letter width, spacing and a final full stop aside."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")


def plain_code(cell: str) -> str:
    """Write the code 1.0 as 1, which it was before a program made the column a float."""
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", cell)


def standard_sex(label: str) -> str:
    return _SEXES.get(spelling_key(label), label)
