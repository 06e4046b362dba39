"""Writing the report."""

import platform
from importlib import metadata, resources

import jinja2

from softdeep import proofs, regions
from softdeep.figures.learning import study
from softdeep.figures.report import contents, typesetting
from softdeep.proofs.checks.evidence import KINDS
from softdeep.proofs.claim import VERDICTS
from softdeep.proofs.registry import DEFAULT_EXAMPLES, TOPICS, verify_each
from softdeep.proofs.shapes import atlas_grid
from softdeep.proofs.tabular import is_numeric
from softdeep.regions.formats.files import PathLike, make_folder, writing

FORMAT = 1
_LIBRARIES = "softdeep numpy scipy numba python-flint sympy hypothesis networkx matplotlib"


def write_report(
    folder: PathLike = "report", *, examples: int = DEFAULT_EXAMPLES, seed: int = 0
) -> list[proofs.Verification]:
    """Check every claim, run the quick study, draw the figures, and write ``index.html``.

    `examples` and `seed` are as in `proofs.verify`. The results are returned too; a check that
    fails is shown on the page, and raises nothing.
    """
    page = make_folder(folder) / "index.html"
    results = verify_each(list(proofs.catalogue().values()), examples=examples, seed=seed)
    html = render(results, contents.pictures(), examples=examples, seed=seed)
    with writing(page) as file:
        file.write(html.encode())
    return results


def render(
    results: list[proofs.Verification],
    pictures: list[contents.Picture],
    *,
    examples: int,
    seed: int,
) -> str:
    """Return the page."""
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_source),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"scripts": typesetting.with_scripts, "mathml": typesetting.as_mathml}
    environment.filters["capitalize_first"] = lambda text: text[:1].upper() + text[1:]
    environment.tests["numeric"] = is_numeric
    versions = {name: metadata.version(name) for name in _LIBRARIES.split()}
    return environment.get_template("page.html.jinja").render(
        format=FORMAT,
        results=results,
        topics=contents.by_topic(results),
        headings=TOPICS,
        verdicts=VERDICTS,
        kinds=KINDS,
        pictures=pictures,
        atlas=regions.atlas(),
        atlas_grid=atlas_grid(),
        information=contents.information_table(),
        study=study.quick_study(),
        versions={"Python": platform.python_version()} | versions,
        examples=examples,
        seed=seed,
    )


def _source(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")
