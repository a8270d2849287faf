"""The checks that are judgements, which --allow can overrule."""

from typing import Annotated

from pydantic import AfterValidator

from armsclf.errors import did_you_mean, listing

# Each check, with what a report says once it is overruled.
CHECKS: dict[str, str] = {
    "age": "Ages that look impossible are used as they are.",
    "batch": "The classes may differ in how their data were made, and the result may reflect only that.",
    "codes": "Values that look like codes for missing data are used as they are.",
    "head-size": "Head sizes that look impossible are used as they are.",
    "quality": "Scans, maps and rows that fail quality control are used.",
    "repeated-people": "A participant may have several IDs. That is leakage, and inflates every result.",
    "standard-space": "Scans that are already in a template's space are used.",
}


def _known(name: str) -> str:
    if name not in CHECKS:
        raise ValueError(
            f"there is no check '{name}'.{did_you_mean(name, CHECKS)} There are {listing(CHECKS)}"
        )
    return name


Check = Annotated[str, AfterValidator(_known)]
