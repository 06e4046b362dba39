"""What the report says, apart from how it looks."""

import base64
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from softdeep.figures import registry
from softdeep.figures.export import figure_bytes
from softdeep.proofs import Verification
from softdeep.proofs.registry import TOPICS, claims_on
from softdeep.proofs.universality.experiments import information_trials
from softdeep.regions.progress import report_progress, watch_progress

Table = tuple[Sequence[str], Iterable[Sequence[str]]]


@dataclass(frozen=True)
class Picture:
    """A drawn figure, as a data URL."""

    entry: registry.Entry
    url: str


def pictures() -> list[Picture]:
    """Draw every named figure."""
    drawn: list[Picture] = []
    for name, entry in registry.catalogue().items():
        report_progress("drawing figures", len(drawn) / len(registry.catalogue()))
        with watch_progress(lambda stage, fraction: None):
            svg = figure_bytes(registry.draw_figure(name), "svg")
        drawn.append(Picture(entry, f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"))
    report_progress("drawing figures", 1.0)
    return drawn


def by_topic(results: list[Verification]) -> dict[str, list[Verification]]:
    """Return the results under their topics, in the catalogue's order."""
    found = {result.claim.id: result for result in results}
    return {
        topic: [found[claim.id] for claim in claims_on(topic) if claim.id in found]
        for topic in TOPICS
    }


def information_table() -> Table:
    """Return the experiment on MacKay, Frean and Sterne's second question, in bits."""
    header = ("Target", "Bits", "Hidden", "RBM", "H(X)", "I(X;H)", "KL")
    rows = []
    for trial in information_trials():
        t = trial.figures
        nats = t.entropy, t.mutual_information, t.kl, t.kl_aggregated_prior, t.kl_best_prior
        start = trial.target, str(trial.n_bits), str(trial.n_hidden)
        state = "fitted" if trial.fitted else "random"
        rows.append((*start, state, *(f"{x / math.log(2):.4f}" for x in nats)))
    return (*header, "KL, aggregated prior", "KL, best prior"), rows
