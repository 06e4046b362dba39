"""The page: controls on the left, pictures on the right, and above them status and downloads."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from html import escape
from typing import Any

import panel as pn
from bokeh.events import RangesUpdate
from bokeh.models import Range1d

from softdeep.figures.explorer.page.canvas import Canvas
from softdeep.figures.explorer.page.controls import MachineControls, PictureControls
from softdeep.figures.explorer.page.widgets import Saver, button, caption, text_pane
from softdeep.figures.explorer.work import exchange
from softdeep.figures.explorer.work.session import Session
from softdeep.figures.explorer.work.stages import Result
from softdeep.figures.explorer.work.state import PageState
from softdeep.figures.explorer.work.worker import Job, Post
from softdeep.figures.plots.section import floats
from softdeep.files import InputError
from softdeep.regions import Box, Machine


class Explorer(pn.viewable.Viewer):  # type: ignore[misc]
    """The explorer for one user. Without a `height` it fills the window.

    `post` runs a function on the page's thread.
    """

    def __init__(self, settings: PageState, post: Post, *, height: int | None = None) -> None:
        super().__init__()
        self.session = Session(settings, self, post)
        self.controls, self.picture = MachineControls(self.session), PictureControls(self.session)
        self.canvases: dict[str, Canvas] = {}
        self._ranges: list[Range1d] = []
        self._framed: Box | None = None
        self._pictures = pn.Row(sizing_mode="stretch_both")
        self.status_line = text_pane("status", align="center")
        self._cancel = button("Cancel", self.session.cancel, color="danger", visible=False)
        self._saver = Saver(width=0, height=0, margin=0)
        self._format = pn.widgets.Select(
            options=["pdf", "svg", "png", "csv"], width=70, margin=(3, 5, 3, 0)
        )
        self._certify = button("Certificate", partial(self._save, exchange.certificate_file))
        top = pn.Row(
            caption("headline", "<b>softdeep</b>"),
            self._cancel,
            self.status_line,
            caption("hint", "Download"),
            button("Machine", partial(self._save, exchange.machine_file)),
            self._certify,
            button("Figure", self._save_figure, margin=(3, 2, 3, 5)),
            self._format,
            self._saver,
            sizing_mode="stretch_width",
            styles={
                "background": "#dde6ee",
                "border-bottom": "1px solid #ddd",
                "padding": "2px 4px",
            },
        )
        right = pn.Column(self.picture.layout, self._pictures, sizing_mode="stretch_both")
        body = pn.Row(self.controls.layout, right, sizing_mode="stretch_both", margin=4)
        size = {"sizing_mode": "stretch_width" if height else "stretch_both", "height": height}
        self.layout = pn.Column(
            top, body, min_height=560, styles={"background": "white", "color": "#111"}, **size
        )
        self.refresh(None)
        self.session.redraw()

    def __panel__(self) -> Any:
        return self.layout

    @property
    def machine(self) -> Machine:
        """The machine that is shown, with every edit so far."""
        return self.session.settings.machine

    def refresh(self, before: PageState | None) -> None:
        """Make the controls and the pictures' places agree with the settings."""
        settings = self.session.settings
        self.controls.refresh(before)
        self.picture.refresh(before)
        self._certify.disabled = settings.domain not in ("space", "box")
        if (len(self.canvases), len(self._ranges)) != (len(settings.kinds), settings.dimension):
            self._ranges, self._framed = [Range1d() for _ in range(settings.dimension)], None
            new = [
                Canvas(self._ranges, self._zoomed, narrow=settings.compare) for _ in settings.kinds
            ]
            self._pictures.objects = [canvas.layout for canvas in new]
        else:
            new = list(self.canvases.values())
        self.canvases = dict(zip(settings.kinds, new, strict=True))
        if before is not None and before.subject != settings.subject:
            for canvas in new:
                canvas.outdated = {"count", "picture"}

    def frame(self, view: Box) -> None:
        """Put this box in view, unless it is the user who has just done so."""
        if view is not self._framed:
            self._framed, ends = view, floats([view.low, view.high]).T.tolist()
            for axis, (start, end) in zip(self._ranges, ends * 2, strict=False):
                axis.update(start=start, end=end)

    def show(self, kind: str, result: Result) -> None:
        """Show a result in a kind's picture."""
        self.canvases[kind].show(result)
        self.canvases[kind].flush()

    def expire(self) -> None:
        """Take away the results of earlier settings."""
        for canvas in self.canvases.values():
            canvas.expire()
        for canvas in self.canvases.values():
            canvas.flush()

    def status(self, text: str, *, is_error: bool, can_cancel: bool) -> None:
        """Show one line about what is going on."""
        self.status_line.value = f'<span class="{"error" * is_error}">{escape(text)}</span>'
        self._cancel.visible = can_cancel

    def _zoomed(self, event: RangesUpdate) -> None:
        dimension = len(self._ranges)
        with suppress(InputError):
            self._framed = Box([event.x0, event.y0][:dimension], [event.x1, event.y1][:dimension])
            self.session.change(view=self._framed)

    def _save_figure(self) -> None:
        self._save(partial(exchange.figure_file, file_format=self._format.value), "figure")

    def _save(self, make: Callable[[PageState], exchange.File], name: str = "") -> None:
        settings = self.session.settings

        def work(job: Job) -> None:
            job.doing = "Preparing the download"
            job.send(self._saver.save, *make(settings))

        self.session.run(name or make.__name__, work)
