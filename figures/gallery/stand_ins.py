"""Small machines, trained in seconds on generated images, in place of the paper's large ones."""

from functools import cache

import numpy as np

from softdeep import learning
from softdeep.figures.gallery.samples import Trained
from softdeep.learning import Dataset

_SIDE = 12
_ROWS = 2000


@cache
def on_stripes() -> Trained:
    """Return the machine that stands in for the paper's on MNIST."""
    return _trained(learning.load_data("bars-and-stripes:8"), l2=0.012)


@cache
def on_ellipses() -> Trained:
    """Return the machine that stands in for the paper's on the Caltech silhouettes."""
    random = np.random.default_rng(0)
    y, x = np.indices((_SIDE, _SIDE)).reshape(2, 1, -1) - (_SIDE - 1) / 2
    ranges = np.array([(-1.5, 1.5), (-1.5, 1.5), (3, 6), (1.5, 3.5), (0, np.pi)])
    shapes = random.uniform(ranges[:, 0], ranges[:, 1], (2 * _ROWS, 5))
    across, up, long, short, angle = shapes.T[..., None]
    along = (x - across) * np.cos(angle) + (y - up) * np.sin(angle)
    aside = (y - up) * np.cos(angle) - (x - across) * np.sin(angle)
    train, test = np.split(((along / long) ** 2 + (aside / short) ** 2 <= 1).astype(np.uint8), 2)
    data = Dataset("generated ellipses", train, test=test, image_shape=(_SIDE, _SIDE))
    return _trained(data, l2=0.001)


def _trained(data: Dataset, *, l2: float) -> Trained:
    updates = 1500
    training = learning.train(
        data,
        hidden=(32, 8, 8, 8),
        kind="sdbm",
        updates=updates,
        batch_size=50,
        positive_sweeps=1,
        negative_sweeps=2,
        learning_rate=0.2,
        l2=l2,
        eta=0,
        record_every=updates,
        rng=0,
    )
    return Trained(training.machine, data, "Not the paper's model: a small, briefly trained")
