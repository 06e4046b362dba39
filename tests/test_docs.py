"""The examples in the docstrings and in the docs run."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import pytest

from softdeep import proofs
from softdeep.cli import main

ROOT = Path(__file__).parent.parent


def modules():
    for name in ("regions", "learning", "proofs", "figures", "cli"):
        package = importlib.import_module(f"softdeep.{name}")
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            module = importlib.import_module(found.name)
            if ">>>" in Path(module.__file__).read_text("utf-8"):
                yield module


@pytest.mark.parametrize("module", list(modules()), ids=lambda module: module.__name__)
def test_docstring_examples(module):
    result = doctest.testmod(module)
    assert result.attempted > 0
    assert result.failed == 0


PAGES = [
    p
    for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if ">>>" in p.read_text("utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text("utf-8").replace("```", "")
    test = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner().run(test).failed == 0


def test_the_table_of_claims_is_the_catalogue():
    rows = re.findall(
        r"^\| `(.+)` \| (.+) \| (.+) \|$", (ROOT / "docs/claims.md").read_text("utf-8"), re.M
    )
    assert rows == [
        (claim.id, claim.title, claim.recorded) for claim in proofs.catalogue().values()
    ]


def test_the_commands_print_what_the_docs_show(capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    shown = re.findall(
        r"\$ softdeep (.*?)\n(.*?)```", (ROOT / "docs/commands.md").read_text("utf-8"), re.S
    )
    assert shown
    for command, output in shown:
        assert main(command.split()) == 0
        assert capsys.readouterr().out == output
