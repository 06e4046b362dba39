"""The paper's empirical claims, tested where likelihoods are exact."""

from softdeep.learning.study.design import QUICK, Cell, StudyTable
from softdeep.learning.study.results import finished
from softdeep.learning.study.summary import (
    correlation_table,
    gradient_table,
    machine_table,
    mean_weight_size,
    weight_table,
)
