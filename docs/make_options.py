"""Write all that follows from the settings: python docs/make_options.py"""

from pathlib import Path

from make_python import python_page
from make_stub import stub

from armsclf.cli import COMMANDS, help_text
from armsclf.settings.keywords import grouped_fields
from armsclf.settings.study import flag

ROOT = Path(__file__).parents[1]
INTRODUCTION = """# Options

Each option is a flag, a key of a [study file](studies.md) and a keyword in Python: `--session-label 1`,
`session_label = "1"`, `session_label="1"`. Flags may be spelled with underscores too. A flag that is on by
default is turned off with `--no-` before its name. Every command but `demo` also takes `--study FILE`.
"""


def options_page():
    lines = [INTRODUCTION]
    for name, command in COMMANDS.items():
        lines += [f"## `armsclf {name} {' '.join(command.arguments)}`\n", f"{command.purpose}\n"]
        lines.append("| Group | Option | Meaning |\n|---|---|---|")
        for title, fields in grouped_fields(command.settings).items():
            for index, (setting, field) in enumerate(fields.items()):
                lines.append(f"| {'' if index else title} | `{flag(setting)}` | {help_text(field)} |")
        lines.append("")
    return "\n".join(lines)


GENERATED = {"docs/options.md": options_page, "docs/python.md": python_page, "armsclf/__init__.pyi": stub}

if __name__ == "__main__":
    for name, text in GENERATED.items():
        (ROOT / name).write_text(text(), encoding="utf-8")
