"""Plots of any machine, the paper's figures, and the report."""

from softdeep.figures.landscape import plot_free_energy, plot_regions
from softdeep.figures.network import plot_network
from softdeep.figures.report import write_report

__all__ = ["plot_free_energy", "plot_network", "plot_regions", "write_report"]
