import re
from pathlib import Path

import pytest

from armsclf.cli import COMMANDS
from armsclf.settings.study import flag
from docs.make_options import GENERATED

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("data_manifest/*.md"))]


@pytest.mark.parametrize("name", GENERATED)
def test_what_follows_from_the_settings_is_up_to_date(name):
    assert (ROOT / name).read_text("utf-8") == GENERATED[name](), "run docs/make_options.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_commands_use_real_flags(page):
    text = page.read_text("utf-8")
    links = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    for name, command in COMMANDS.items():
        known = {*map(flag, command.settings.model_fields), "--study", "--help"}
        for line in re.findall(rf"^\s*armsclf {name} .*", text.replace("\\\n", " "), re.MULTILINE):
            assert {word.replace("--no-", "--") for word in re.findall(r" (--[\w-]+)", line)} <= known, line
