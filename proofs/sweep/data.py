"""Data as it travels to a worker, which so needs neither the files nor a network."""

import hashlib
from dataclasses import dataclass

import numpy as np

from softdeep.learning import Dataset
from softdeep.regions.arrays import Array


@dataclass(frozen=True, eq=False)
class PackedData:
    """The splits at eight bits to a byte, and a digest that tells when the data has changed."""

    packed: dict[str, Array]
    n_visible: int
    binarization: str
    digest: str

    @classmethod
    def of(cls, data: Dataset) -> "PackedData":
        """Return a data set, packed."""
        packed = {name: np.packbits(rows, axis=1) for name, rows in data.splits.items()}
        digest = hashlib.sha256()
        for name, rows in packed.items():
            digest.update(f"{name} {len(rows)} {data.n_visible}".encode() + rows.tobytes())
        return cls(packed, data.n_visible, data.binarization, digest.hexdigest())

    def splits(self) -> dict[str, Array]:
        """Return the rows of each split."""
        return {n: np.unpackbits(p, axis=1, count=self.n_visible) for n, p in self.packed.items()}
