"""The words above a picture."""

from html import escape

from softdeep.figures.explorer.work.shapes import Counted
from softdeep.regions.display import KIND_NAMES, count_phrase, count_text, domain_text
from softdeep.regions.extremes.bounds import printed_bound


def headline(counted: Counted) -> str:
    """Return the count, how sure it is, and the bounds for the architecture, as HTML."""
    count, bound, name = counted.count, counted.bound, KIND_NAMES[counted.kind]
    if count is None or bound is None:
        return f"<b>{name}: not counted</b> {escape(counted.note)}"
    sure = "exact" if count.exact else "proven bounds" + ", still counting" * counted.pending
    if count.weak not in (None, count.lower):
        sure += f"; {count_text(count.weak or 0)} if ties count"
    sure += "; limited by the sample" * count.sample_limited
    printed = printed_bound(counted.kind, counted.layers)
    bounds = f"At most {count_text(printed)} ({printed.source})"
    if bound < printed:
        bounds += f", and in fact {count_text(bound)} ({bound.source})"
    reached = " Reached." * (count.exact and count.lower == bound)
    rest = f"{domain_text(count.domain)} ({sure})"
    details = f"{bounds}.{reached} {counted.note}".strip()
    return f"<b>{name}: {escape(count_phrase(count))}</b> {escape(rest)}<br>{escape(details)}"
