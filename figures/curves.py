"""Learning curves."""

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from softdeep.figures import style
from softdeep.files import InputError, shown
from softdeep.learning import Training

_LEGEND_UP_TO = 10


def plot_learning_curves(training: Training, *, width: str = "page") -> Figure:
    """Draw a run's likelihood, or its reconstruction error if that is not exact, and its weights.

    Parameters
    ----------
    training
        The result of `learning.train`.
    width
        ``"column"`` or ``"page"``.

    Returns
    -------
    Figure
        A new matplotlib figure.

    Examples
    --------
    >>> from softdeep import learning
    >>> run = learning.train(learning.load_data("parity:3"), (2, 2), updates=20, rng=0)
    >>> [line.get_label() for line in plot_learning_curves(run).axes[0].lines]
    ['training rows', 'validation rows']
    """
    if not isinstance(training, Training):
        raise InputError(f"expected the result of learning.train, got {shown(training)}")
    history = training.history
    updates = [record.update for record in history]
    curves = {
        "training rows": [record.train_log_likelihood for record in history],
        "validation rows": [record.valid_log_likelihood for record in history],
    }
    with style.paper_style():
        figure, (fit, sizes) = style.panels(width, 2, 2.5)
        for (label, values), series in zip(curves.items(), style.SERIES[2:], strict=False):
            if known := [(u, v) for u, v in zip(updates, values, strict=True) if v is not None]:
                fit.plot(*zip(*known, strict=True), label=label, **series)
        fit.set_ylabel("exact log-likelihood (nats a row)")
        if not fit.lines:
            errors = [record.reconstruction_error for record in history]
            fit.plot(updates, errors, label="training rows", **style.SERIES[2])
            fit.set_ylabel("reconstruction error\n(no guide to likelihood)")
        fit.legend()
        for k, l in history[0].weight_sizes:
            look = {"color": style.SERIES[(k - 1) % 5]["color"]}
            look["linestyle"] = style.SERIES[(l + 2) % 5]["linestyle"]
            sizes.plot(updates, [r.weight_sizes[k, l] for r in history], label=f"{k},{l}", **look)
        sizes.set_ylabel("root mean square weight")
        if 0 < len(sizes.lines) <= _LEGEND_UP_TO:
            sizes.legend(title="layers", loc="center left", bbox_to_anchor=(1, 0.5))
        for ax in (fit, sizes):
            ax.set_xlabel("updates")
            ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
            ax.xaxis.set_major_formatter(EngFormatter(sep=""))
        if training.data is not None:
            figure.suptitle(training.data, parse_math=False, wrap=False)
    return figure
