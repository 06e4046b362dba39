"""The report is one offline page, and whatever a claim says stays text on it."""

import re
from dataclasses import replace
from html.parser import HTMLParser
from unittest import mock

import pytest

from softdeep import figures, learning, proofs
from softdeep.cli import main
from softdeep.figures import registry
from softdeep.figures.gallery import study
from softdeep.figures.report import page

NASTY = "<script>alert(1)</script> x^(<b>) & a_<i>"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.ids, self.links, self.text = [], [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.ids += [value for name, value in attributes if name == "id"]
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The command's page, with few examples, a tiny study, some figures and one failing claim."""
    claims = proofs.catalogue()
    broken = proofs.Exhaustive(NASTY, [NASTY], lambda case: False)
    # The catalogue's own test runs every check, so the page needs only the quick derivations.
    for name, claim in claims.items():
        quick = [check for check in claim.checks if check.kind in ("symbolic", "prose")]
        if name not in ("eq7", "lemma10"):
            claims[name] = replace(
                claim, checks=quick, recorded="holds" if "symbolic" in claim.kinds else "open"
            )
    claims["prop6"] = replace(claims["prop6"], title=NASTY, statement=NASTY, checks=[broken])
    some = {name: registry.catalogue()[name] for name in ("fig1", "fig2", "fig4", "atlas")}
    tiny = learning.run_study(quick=True, seeds=2, updates=20)
    folder = tmp_path_factory.mktemp("report") / "a/b"
    with (
        mock.patch.object(proofs, "catalogue", return_value=claims),
        mock.patch.object(registry, "catalogue", return_value=some),
        mock.patch.object(study, "quick_study", return_value=tiny),
    ):
        status = main(["report", "--out", str(folder), "--examples", "1"])
    assert [path.name for path in folder.iterdir()] == ["index.html"]
    return status, Page((folder / "index.html").read_text("utf-8")), some


def test_every_claim_and_figure_has_one_place(written):
    _, page, drawn = written
    assert len(page.ids) == len(set(page.ids))
    assert {*proofs.catalogue(), *(f"figure-{name}" for name in drawn)} <= set(page.ids)
    assert page.tags.count("math") > 50


def test_every_figure_of_the_registry_belongs_to_a_claim_that_exists():
    named = {registry.look_up(name).claim_id for name in figures.figure_names()}
    assert named - {None} <= set(proofs.catalogue())


def test_the_page_needs_no_network_and_its_links_lead_somewhere(written):
    _, page, _ = written
    assert all(link.startswith("data:") or link[1:] in page.ids for link in page.links)


def test_a_failed_check_exits_1_and_its_text_stays_text(written):
    status, page, _ = written
    assert status == 1
    assert re.search(r"Checks failed for\s+prop6\.", page.text)
    assert "<script>alert(1)</script>" in page.text
    assert not {"script", "b", "i"} & set(page.tags)


def test_scripts_are_raised_and_lowered():
    typeset = page.with_scripts("2^(min(a, b)) < 2^N₁ + E_res in count_regions")
    assert typeset == "2<sup>min(a, b)</sup> &lt; 2<sup>N₁</sup> + E<sub>res</sub> in count_regions"
