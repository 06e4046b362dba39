"""The report: one HTML page, with everything inside it, that works offline."""

from softdeep.figures.report.page import write_report

__all__ = ["write_report"]
