import re
import tomllib
from pathlib import Path

import pytest

from armsclf.cli import COMMANDS
from armsclf.settings.study import flag
from docs.make_options import GENERATED

ROOT = Path(__file__).parents[1]
PAGES = [
    page for pattern in ("*.md", "docs/**/*.md", "data_manifest/*.md") for page in sorted(ROOT.glob(pattern))
]


@pytest.mark.parametrize("name", GENERATED)
def test_what_follows_from_the_settings_is_up_to_date(name):
    assert (ROOT / name).read_text("utf-8") == GENERATED[name](), "run docs/make_options.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_commands_use_real_flags(page):
    text = page.read_text("utf-8")
    links = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    for name, command in COMMANDS.items():
        known = {*map(flag, command.settings.model_fields), "--study", "--help"}
        for line in re.findall(rf"^\s*armsclf {name} .*", text.replace("\\\n", " "), re.MULTILINE):
            assert {word.replace("--no-", "--") for word in re.findall(r" (--[\w-]+)", line)} <= known, line


def test_links_to_sections_lead_to_headings():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = [
        f"{page.name}: {file}#{anchor}"
        for page in PAGES
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", page.read_text("utf-8"))
        if anchor not in anchors(page.parent / file if file else page)
    ]
    assert broken == []


def test_the_index_lists_every_page():
    docs = ROOT / "docs"
    listed = set(re.findall(r"\]\(([^)#]+)", (docs / "README.md").read_text("utf-8")))
    assert {page.relative_to(docs).as_posix() for page in docs.rglob("*.md")} - listed == {"README.md"}


def test_the_changelog_starts_with_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert re.findall(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)[0] == version
