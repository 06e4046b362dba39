import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from matplotlib import pyplot
from matplotlib.figure import Figure

from softdeep import figures, regions
from softdeep.figures import paper
from softdeep.regions import InputError, Machine, TooLargeError

from helpers import gaussian, tied_machines


def new_axes():
    return Figure().add_subplot()


def curve(ax, label):
    return next(line for line in ax.lines if line.get_label() == label).get_xydata()


def test_the_curves_are_the_machines_energies():
    machine = regions.gbm(2, rescaled=True, beta=4)
    ax = figures.plot_free_energy(machine, "box", ax=new_axes())
    assert curve(ax, r"$\hat F$").tolist() == [[0, 0], [0.25, 0], [0.5, -4], [0.75, -12], [1, -24]]
    v, free = curve(ax, "$F$").T
    assert free == pytest.approx(regions.free_energy(machine, v[:, None]))


def test_the_heat_map_has_the_first_unit_across():
    machine = Machine((2,), biases=[[-1, -10]])
    image = figures.plot_free_energy(machine, "box", ax=new_axes()).images[0]
    values = image.get_array()
    assert image.origin == "lower"
    assert (values[0, -1], values[-1, 0]) == pytest.approx((1, 10), abs=0.03)


@settings(max_examples=20)
@given(tied_machines(max_visible=2))
def test_the_default_window_shows_every_region(machine):
    count = regions.count_regions(machine).value
    ax = figures.plot_regions(machine, ax=new_axes())
    if machine.n_visible == 1:
        assert len(curve(ax, r"$\hat F$")) == count + 1
    else:
        assert len(ax.collections[0].get_paths()) == count
    assert (
        figures.plot_free_energy(machine, ax=new_axes()).get_title().startswith(f"{count} region")
    )


def test_each_label_stands_in_its_own_region():
    machine = gaussian((2, 3, 2))
    ax = figures.plot_regions(machine, regions.Box(-3, 3), ax=new_axes())
    assert len(ax.texts) > 3
    for text in ax.texts:
        state = regions.hard_min_state(machine, np.array(text.get_position()))
        assert text.get_text() == "".join(map(str, state))


def test_the_network_shows_each_weight():
    ax = figures.plot_network(regions.gbm(3), ax=new_axes())
    assert len(ax.patches) == 6
    assert {"1", "2", "4", "−2", "−4", "−8"} <= {text.get_text() for text in ax.texts}


def test_plots_leave_matplotlibs_settings_alone():
    before = dict(matplotlib.rcParams)
    pyplot.close(figures.plot_regions(regions.gbm(2)).figure)
    assert dict(matplotlib.rcParams) == before


def test_the_papers_figures_show_the_papers_counts():
    def counts(figure):
        titles = [ax.get_title() for ax in figure.axes if "region" in ax.get_title()]
        return [int(title.split()[-2]) for title in titles]

    assert counts(paper.figure_2()) == [2, 4]
    assert counts(paper.figure_3()) == [2, 4, 8]
    assert counts(paper.figure_4()) == [16, 16]


def test_what_cannot_be_drawn_is_refused():
    with pytest.raises(InputError, match="one or two visible units"):
        figures.plot_regions(gaussian((3, 2)))
    with pytest.raises(InputError, match="domain"):
        figures.plot_regions(regions.gbm(2), "cube")
    with pytest.raises(TooLargeError, match="smaller Box"):
        figures.plot_regions(regions.gbm(16))


@pytest.mark.parametrize("layers", [(2, 2, 2), (1, 2, 2), (3, 3, 3), (1, 1, 1, 1)], ids=str)
def test_a_skip_link_passes_beside_the_units_in_between(layers):
    ax = figures.plot_network(gaussian(layers), ax=new_axes())
    units, t = np.asarray(ax.collections[0].get_offsets()), np.linspace(0, 1, 200)[:, None]
    for link in ax.patches:
        low, control, high = link.get_path().vertices
        points = (1 - t) ** 2 * low + 2 * t * (1 - t) * control + t**2 * high
        for unit in units[(low[1] < units[:, 1]) & (units[:, 1] < high[1])]:
            assert np.hypot(*(points - unit).T).min() > 0.15
