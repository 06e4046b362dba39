"""Data sets: generated, read from files, or fetched by name."""

from softdeep.learning.data.dataset import rows_of
from softdeep.learning.data.loading import PointRows, read_points, split_files
