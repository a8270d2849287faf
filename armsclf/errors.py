"""The two kinds of failure that users can mend, and the wording that their messages share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad usage or input. Each problem says what is wrong, where, and what to do."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


class ScanError(ValueError):
    """One image cannot be used. Its participant fails, and the others go on."""


class Problems:
    """Gathers input problems, so that users learn of all of them in one go."""

    def __init__(self) -> None:
        self.found: list[str] = []

    def add(self, *problems: str) -> None:
        self.found.extend(problem for problem in problems if problem not in self.found)

    @contextmanager
    def gathering(self) -> Iterator[None]:
        """Record an `InputError` from the block instead of raising it."""
        try:
            yield
        except InputError as error:
            self.add(*error.problems)

    def raise_if_any(self) -> None:
        if self.found:
            raise InputError(*self.found)


def did_you_mean(word: str, options: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the closest option, or "" if none is close."""
    by_folded = {option.casefold(): option for option in options}
    matches = get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean '{by_folded[matches[0]]}'?" if matches else ""


def listing(items: Iterable[object], most: int = 10) -> str:
    """Join items with commas, and count those beyond the first `most`."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest
