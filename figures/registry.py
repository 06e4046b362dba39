"""Every named figure, with its title and caption."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType

from matplotlib.figure import Figure

from softdeep.figures.gallery import (
    capacity,
    comparison,
    constructions,
    samples,
    typical,
    universality,
)
from softdeep.figures.gallery.samples import Trained
from softdeep.figures.gallery.study import FIGURES as STUDY_FIGURES
from softdeep.figures.gallery.study import StudyFigure, chosen_study
from softdeep.figures.style import check_width, paper_style
from softdeep.files import InputError, format_table, shown, whole_number
from softdeep.learning import Dataset, Study
from softdeep.regions import Machine

_TABLE_FILES = {
    "tex": ("latex", "% softdeep table, format 1"),
    "md": ("markdown", "<!-- softdeep table, format 1 -->\n"),
}


@dataclass(frozen=True)
class SampleFigure:
    """How to draw a figure of samples for any machine, and the machine to use if none is given."""

    draw: Callable[[str, Trained, int], Figure]
    stand_in: Callable[[], Trained]


@dataclass(frozen=True)
class Entry:
    """A figure, and how to draw it at a width.

    Attributes
    ----------
    claim_id
        The claim that it shows, if any.
    table
        Returns a header and rows with the figure's main numbers.
    also_shows
        Further claims, which link to it.
    """

    name: str
    title: str
    caption: str
    draw: Callable[[str], Figure] | SampleFigure | StudyFigure
    claim_id: str | None = None
    table: Callable[[], capacity.Table] | None = None
    also_shows: tuple[str, ...] = ()

    @property
    def number(self) -> int | None:
        """Its number in Kiwaki's paper, if it is there."""
        return int(self.name[3:]) if self.name.startswith("fig") else None


_NEAREST = (
    "Each cell holds a sample's pixel probabilities, then the nearest training row and the nearest "
    "test row in L² distance."
)
_CHAIN = f"One Gibbs chain, shown every {samples.EVERY} sweeps in reading order."
_STAND_IN = "The paper's machine learned {}; this is a small one, trained in seconds on {}."
_STRIPES = _STAND_IN.format("MNIST", "bars and stripes")
_ELLIPSES = _STAND_IN.format("the Caltech-101 silhouettes", "generated ellipses")


def _entries() -> Iterable[Entry]:
    yield Entry(
        "fig1",
        "The soft-deep architecture",
        "An sDBM links every pair of layers, and no two units of one layer. Thicker links are "
        "stronger: here the weights halve with each layer that they skip. A DBM has only the links "
        "between neighbouring layers.",
        constructions.figure_1,
    )
    yield Entry(
        "fig2",
        "The free energy and its bounds",
        "The free energy F, its hard minimum F̂ and Theorem 2's bounds, for two machines with one "
        "unit in each layer. The paper gives no parameters, so these are ours. (a) has weights 24 "
        "and −3 and hidden biases −10 and 2; (b) is Algorithm 1 with 4v − 1 in place of v, at "
        f"β = {constructions.BAND_BETA}. To level the ends, both are tilted by a visible bias, "
        f"which moves no region: it adds {-constructions.DBM_TILT}v to every energy in (a), and "
        f"{-constructions.TILT_PER_BETA * constructions.BAND_BETA}v in (b). The DBM's four lines "
        "have only two slopes.",
        constructions.figure_2,
        "thm2",
    )
    yield Entry(
        "fig3",
        "gBM(1) to gBM(3) and their tangent lines",
        "Algorithm 1's weights, with the units in the paper's order 0, L, …, 1, and the energy of "
        "each hidden state as a line in v. The links' widths share one scale. Dots mark the exact "
        "breakpoints. Every line touches the parabola −(v+½)²/2, and so owns a piece of the "
        "envelope F̂.",
        constructions.figure_3,
        "lemma9",
    )
    yield Entry(
        "fig4",
        "Sixteen regions from four hidden units",
        "An sDBM with two visible units and two hidden layers of two: two copies of Figure 2(b) "
        f"side by side, at β = {constructions.BETA}, each tilted by adding "
        f"{-constructions.TILT_PER_BETA * constructions.BETA}v to the energy. Lines are the "
        "boundaries of the regions. A label is a region's hidden state, first layer first.",
        constructions.figure_4,
        "thm11",
    )
    nearest, chain = samples.nearest_figure, samples.chain_figure
    stripes, ellipses = samples.on_stripes, samples.on_ellipses
    title = "Samples and their nearest rows"
    yield Entry(
        "fig5", f"{title}: stripes", f"{_NEAREST} {_STRIPES}", SampleFigure(nearest, stripes)
    )
    yield Entry(
        "fig6", f"{title}: shapes", f"{_NEAREST} {_ELLIPSES}", SampleFigure(nearest, ellipses)
    )
    yield Entry(
        "fig7",
        "The bundle of Theorem 11",
        "M copies of gBM(L), one for each visible unit, make an sDBM with L hidden layers of M "
        "units. No weight joins two copies, so their counts multiply. Units are in the order of "
        "Figure 3.",
        constructions.figure_7,
        "thm11",
    )
    yield Entry(
        "fig8",
        "gBM(3) and its parabola",
        "The eight lines of gBM(3), their envelope F̂, and the parabola that each of them touches. "
        "Under each piece stands its hidden state, first unit first. The states count upwards in "
        "binary, lowest bit first. The lower panel enlarges the gap between F̂ and the parabola.",
        constructions.figure_8,
        "lemma10",
    )
    title = "Consecutive samples"
    yield Entry("fig9", f"{title}: stripes", f"{_CHAIN} {_STRIPES}", SampleFigure(chain, stripes))
    yield Entry("fig10", f"{title}: shapes", f"{_CHAIN} {_ELLIPSES}", SampleFigure(chain, ellipses))
    yield Entry(
        "growth",
        "Regions against hidden units",
        "Regions on the whole space. The RBM has one hidden layer, the DBM two with just over half "
        "of the units in the first, and the sDBM layers as wide as the visible one. Lines are the "
        "upper bounds for those shapes. Filled marks are exact counts of the best machine that a "
        "construction or the atlas gives, and hollow ones are the median count of "
        f"{capacity.RANDOM_DRAWS} machines with standard normal parameters.",
        capacity.growth_figure,
        table=capacity.growth_table,
        also_shows=("prop4", "thm5", "prop6", "thm7", "prop8", "thm11"),
    )
    yield Entry(
        "domains",
        "One machine on three domains",
        "One sDBM with layers (2, 2, 2); the regions that count are shaded. The theorems count on "
        "the whole plane (a). Fewer regions have area in the unit box (b), and fewer still hold "
        "one of the binary inputs that the machine is really given (c).",
        capacity.domains_figure,
        "box-maxima",
        table=capacity.domains_table,
    )
    yield Entry(
        "atlas",
        "The most regions known for small architectures",
        "Each filled bar is the exact count of the best machine known, on the whole space. A "
        "single number meets the upper bound. Where there are two, the maximum lies between them, "
        "and the outline reaches the bound.",
        capacity.atlas_figure,
        table=capacity.atlas_table,
    )
    yield Entry(
        "slopes",
        "Deeper layers give a DBM no new slopes",
        "The energy of each hidden state as a line in v, and their envelope F̂. Lines whose states "
        "agree in the first hidden layer have one colour. In a DBM they are parallel, so only the "
        "lowest can have a region: 2^N₁ = 4 in (a), and still 4 with another layer in (b). In (c), "
        "the deeper units of (b) are linked to v too, which parts the slopes.",
        capacity.slopes_figure,
        "thm7",
    )
    yield Entry(
        "comparison",
        comparison.TITLE,
        comparison.CAPTION,
        comparison.draw,
        "relu-depth",
        comparison.table,
    )
    yield Entry("typical", typical.TITLE, typical.CAPTION, typical.draw, "typical", typical.table)
    yield Entry(
        "universality",
        universality.TITLE,
        universality.CAPTION,
        universality.draw,
        "universal",
        universality.table,
    )
    for name, figure in STUDY_FIGURES.items():
        yield Entry(name, figure.title, figure.caption, figure)


@cache
def catalogue() -> Mapping[str, Entry]:
    """Return the figures by name: the paper's in order, and then those that it lacks."""
    return MappingProxyType({entry.name: entry for entry in _entries()})


def figure_names() -> tuple[str, ...]:
    """Return the names that `draw_figure` takes.

    Returns
    -------
    tuple of str
        The paper's figures in order, and then the others.

    Examples
    --------
    >>> figure_names()[:3]
    ('fig1', 'fig2', 'fig3')
    """
    return tuple(catalogue())


def look_up(name: str) -> Entry:
    """Return the figure of this name, or refuse the name."""
    if not isinstance(name, str) or name not in catalogue():
        raise InputError(
            f"there is no figure {shown(name)}", f"choose from {', '.join(catalogue())}"
        )
    return catalogue()[name]


def draw_figure(
    name: str,
    *,
    width: str = "page",
    machine: Machine | None = None,
    data: Dataset | None = None,
    seed: int = 0,
    study: Study | None = None,
) -> Figure:
    """Compute a named figure, in the style for print. Write it with `save_figure`.

    Parameters
    ----------
    name
        One of `figure_names`.
    width
        ``"column"`` (3.25 inches) or ``"page"`` (6.75 inches).
    machine, data, seed
        For fig5, fig6, fig9 and fig10: a trained machine, its data, and a seed for the samples.
        Without a machine, a small one is trained on generated data, and the figure says so.
    study
        For the study's figures: results from `learning.load_study` or `learning.run_study`.
        Without them the quick study is run, and the figure says so.

    Returns
    -------
    Figure
        A new matplotlib figure.

    Examples
    --------
    >>> draw_figure("fig4", width="column").axes[0].get_title()
    '16 regions'
    """
    draw, seed = look_up(name).draw, whole_number(seed, "seed")
    check_width(width)
    if (machine is None) != (data is None):
        raise InputError("a figure of samples needs both the machine and its data")
    if machine is not None and not isinstance(draw, SampleFigure):
        raise InputError(f"{name} shows no samples, and so takes no machine")
    if isinstance(draw, StudyFigure):
        return draw.draw(chosen_study(study), width)
    if study is not None:
        raise InputError(f"{name} is no figure of the study, and so takes none")
    if not isinstance(draw, SampleFigure):
        with paper_style():
            return draw(width)
    source = draw.stand_in() if machine is None or data is None else Trained(machine, data)
    with paper_style():
        return draw.draw(width, source, seed)


def table_files(name: str, study: Study | None = None) -> dict[str, str]:
    """Return a figure's table in LaTeX and in Markdown, by file name; nothing if it has none."""
    entry = look_up(name)
    header: Sequence[str]
    rows: Iterable[Sequence[str]]
    if isinstance(entry.draw, StudyFigure):
        _, header, rows = entry.draw.table(chosen_study(study))
    elif entry.table is not None:
        header, rows = entry.table()
    else:
        return {}
    return {
        f"{name}.{suffix}": f"{comment}\n{format_table(header, rows, style)}\n"
        for suffix, (style, comment) in _TABLE_FILES.items()
    }
