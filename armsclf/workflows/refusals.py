"""The wording of the checks that refuse a cohort, for `run` and `risk fit`."""

from collections.abc import Collection, Hashable, Iterator, Sequence

from armsclf.errors import listing
from armsclf.screening import repeated_ids

Pairs = Sequence[tuple[int, int]]


def repeated_by_id(
    ids: Sequence[str], families: Sequence[Hashable] | None, allow: Collection[str]
) -> Iterator[str]:
    """A family stays in one fold, so its members may be one person's visits."""
    pairs = [(a, b) for a, b in repeated_ids(ids) if families is None or families[a] != families[b]]
    return _repeated_people(pairs, "their IDs differ only in the visit", ids, allow)


def repeated_by_content(
    pairs: Pairs, content: str, ids: Sequence[str], allow: Collection[str]
) -> Iterator[str]:
    """`pairs` are positions in `ids`. Those whom their IDs give away are not named again."""
    named = {row: first for first, other in repeated_ids(ids) for row in (first, other)}
    others = [(a, b) for a, b in pairs if named.get(a, a) != named.get(b, b)]
    return _repeated_people(
        others, f"their {content} are far more alike than other participants'", ids, allow
    )


def batch_problem(finding: str, way_out: str) -> str:
    return f"{finding} A model could succeed by that alone. {way_out} To go on regardless, add --allow batch."


def _repeated_people(
    pairs: Pairs, evidence: str, ids: Sequence[str], allow: Collection[str]
) -> Iterator[str]:
    if pairs and "repeated-people" not in allow:
        groups = listing((f"({listing(ids[row] for row in group)})" for group in _joined(pairs)), most=5)
        yield (
            f"Each of these groups seems to be one participant, since {evidence}: {groups}. Someone in two "
            "folds makes any model look good. Keep one row for each participant, or name a column of "
            "participants or families with --family. If they are unrelated, add --allow repeated-people."
        )


def _joined(pairs: Pairs) -> list[list[int]]:
    """The groups that pairs link, in order."""
    groups: dict[int, set[int]] = {}
    for a, b in pairs:
        group = groups.get(a, {a}) | groups.get(b, {b})
        groups |= dict.fromkeys(group, group)
    return [sorted(group) for row, group in sorted(groups.items()) if row == min(group)]
