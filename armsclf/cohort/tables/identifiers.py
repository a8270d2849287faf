"""Participant IDs. They stay as the input spells them, so that every output can be merged with it.

Whatever must not depend on the spelling (matching, the order of people, names of files) goes by `id_key`.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from armsclf.cohort.tables.cells import plain_code
from armsclf.errors import InputError, did_you_mean, listing

_LONGEST_FILE_ID = 100
_UNSAFE_IN_FILE_NAMES = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|]|[. ]$')


def id_key(participant_id: str) -> str:
    """The ID without `sub-` and stray spaces."""
    text = unicodedata.normalize("NFC", participant_id).strip()
    return plain_code(text[4:].strip() if text[:4].lower() == "sub-" else text)


def bids_id(participant_id: str) -> str:
    return "sub-" + id_key(participant_id)


def label_key(label: str, entity: str) -> str:
    """The label of a BIDS entity such as `ses`, without its prefix, case and leading zeros."""
    return _loose(plain_code(label.strip().lower().removeprefix(f"{entity}-")))


def _loose(key: str) -> str:
    return (key.lstrip("0") or "0") if key.isdecimal() else key.casefold()


def grouped[Item](items: Iterable[Item], key: Callable[[Item], str]) -> dict[str, list[Item]]:
    groups = defaultdict(list)
    for one in items:
        groups[key(one)].append(one)
    return groups


def match_ids(ids: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Map each of `ids` that has a match to its spelling in `known`.

    Case and leading zeros are overlooked only where they tell nobody apart, on either side.
    """
    keys = {one: id_key(one) for one in ids}
    exact = {id_key(one): one for one in known}
    matches = {one: exact[key] for one, key in keys.items() if key in exact}
    if len(matches) < len(keys):
        ours, theirs = grouped(set(keys.values()), _loose), grouped(exact, _loose)
        for one, key in keys.items():
            if len(ours[_loose(key)]) == len(theirs.get(_loose(key), ())) == 1:
                matches[one] = exact[theirs[_loose(key)][0]]
    return matches


def resolve_ids(typed: Sequence[str], known: Sequence[str], flag: str) -> set[str]:
    """The known IDs that a user means, all of which must exist."""
    matches = match_ids(typed, known) if typed else {}
    if unknown := [one for one in typed if one not in matches]:
        hint = did_you_mean(bids_id(unknown[0]), known) or did_you_mean(id_key(unknown[0]), known)
        raise InputError(f"{flag} names {listing(unknown)}, which the input does not have.{hint}")
    return set(matches.values())


def spelling_of(ids: Iterable[str]) -> Callable[[str], str]:
    """A function that spells an ID as the last of `ids` does that means the same person."""
    spellings = {id_key(one): one for one in ids}
    return lambda one: spellings.get(id_key(one), one)


def file_name_problems(ids: Sequence[str]) -> list[str]:
    """Why these IDs cannot name output folders, on any disk."""
    problems = []
    too_long = [one for one in ids if len(one.encode(errors="replace")) > _LONGEST_FILE_ID]
    if unsafe := too_long + [one for one in ids if _UNSAFE_IN_FILE_NAMES.search(one)]:
        problems.append(
            f"These IDs cannot be file names: {listing(repr(one[:40]) for one in unsafe)}. Use at most "
            f'{_LONGEST_FILE_ID} characters, without / \\ : * ? " < > | or a final full stop.'
        )
    if alike := [" and ".join(group) for group in grouped(ids, str.casefold).values() if len(group) > 1]:
        problems.append(
            f"These IDs differ only in case, which many disks ignore: {listing(alike)}. Rename one of each."
        )
    return problems
