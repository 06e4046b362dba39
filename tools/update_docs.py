"""Rewrite the tables in docs/ that come from the code. A test fails when they are stale."""

import re
from pathlib import Path

from softdeep.figures.maxima import atlas_grid
from softdeep.files.tables.formatting import format_table
from softdeep.proofs.registry import TOPICS, claims_on

DOCS = Path(__file__).parent.parent / "docs"


def claims() -> str:
    """Return a table of claims for each topic."""
    sections = []
    for topic, heading in TOPICS.items():
        rows = [
            f"| `{c.id}` | {c.title} | {c.recorded} | {', '.join(c.kinds)} |"
            for c in claims_on(topic)
        ]
        head = [
            f"### {heading} (`{topic}`)",
            "",
            "| Id | Claim | Verdict | Evidence |",
            "|---" * 4 + "|",
        ]
        sections.append("\n".join(head + rows))
    return "\n\n".join(sections)


TABLES = {"claims.md": claims, "atlas.md": lambda: format_table(*atlas_grid(), "markdown")}


def updated(name: str, text: str) -> str:
    """Return a page with its generated part made anew."""
    before, start, _, end, after = re.split(r"(<!-- /?generated -->)", text)
    return f"{before}{start}\n{TABLES[name]()}\n{end}{after}"


if __name__ == "__main__":
    for name in TABLES:
        (DOCS / name).write_text(updated(name, (DOCS / name).read_text("utf-8")), "utf-8")
