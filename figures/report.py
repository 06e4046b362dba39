"""The report: one HTML page, with everything inside it, that works offline."""

import base64
import io
import platform
import re
from importlib import metadata, resources

import jinja2
import matplotlib
from markupsafe import Markup, escape
from matplotlib.figure import Figure

from softdeep import proofs
from softdeep.figures.paper import FIGURES
from softdeep.proofs.registry import DEFAULT_EXAMPLES, verify_each
from softdeep.regions.formats.files import PathLike, make_folder, writing
from softdeep.regions.progress import report_progress

FORMAT = 1
_LIBRARIES = ("softdeep", "numpy", "numba", "python-flint", "sympy", "hypothesis", "matplotlib")


def write_report(
    folder: PathLike = "report", *, examples: int = DEFAULT_EXAMPLES, seed: int = 0
) -> list[proofs.Verification]:
    """Check every claim, draw the figures, and write ``index.html`` in `folder`.

    `examples` and `seed` are as in `proofs.verify`. The results are returned too; a check that
    fails is shown on the page, and raises nothing.
    """
    page = make_folder(folder) / "index.html"
    results = verify_each(list(proofs.catalogue().values()), examples=examples, seed=seed)
    images = {}
    for done, figure in enumerate(FIGURES, start=1):
        images[figure.number] = _as_data_url(figure.draw())
        report_progress("drawing figures", done / len(FIGURES))
    versions = {"Python": platform.python_version()} | {n: metadata.version(n) for n in _LIBRARIES}
    source = resources.files(__package__).joinpath("report.html.jinja").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["scripts"] = _with_scripts
    html = environment.from_string(source).render(
        format=FORMAT,
        results=results,
        figures=FIGURES,
        images=images,
        versions=versions,
        examples=examples,
        seed=seed,
    )
    with writing(page) as file:
        file.write(html.encode())
    return results


def _with_scripts(text: str) -> Markup:
    """Escape plain text, and raise or lower the scripts in forms such as 2^(ML) and E_res."""
    html = re.sub(r"\^(?:\(([^()]*)\)|(\w+))", r"<sup>\1\2</sup>", str(escape(text)))
    return Markup(re.sub(r"(?<![a-z])([A-Z])_(\w+)", r"\1<sub>\2</sub>", html))


def _as_data_url(figure: Figure) -> str:
    svg = io.BytesIO()
    # With a fixed salt and no date, the same figure gives the same bytes.
    with matplotlib.rc_context({"svg.hashsalt": "softdeep", "svg.fonttype": "path"}):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
