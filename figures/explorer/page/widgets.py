"""Small parts of the page: text, a box that flags what it cannot read, and a way to save a file."""

import base64
from collections.abc import Callable
from html import escape
from typing import Any

import panel as pn
import param
from panel.custom import JSComponent

from softdeep.figures.explorer.work.worker import on_page
from softdeep.files import SoftdeepError

_RED = "#b3261e"
_STYLE = f"""
:host {{ font-size: 13px; line-height: 1.35; overflow-wrap: anywhere; }}
:host(.headline) b {{ font-size: 19px; }}
:host(.narrow) b {{ display: block; font-size: 16px; }}
:host(.footnote), :host(.hint) {{ color: #555; }}
:host(.flag), .error {{ color: {_RED}; }}
"""
_FLAGGED = f":host(.flagged) .bk-input {{ border: 2px solid {_RED}; background: #fdecea; }}"
MARGIN = (3, 5)


class Text(pn.widgets.StaticText):  # type: ignore[misc]
    """Shows HTML. In a notebook, an HTML pane fetches styles from the internet as it changes."""

    disable_math = param.Boolean(default=True)


def text_pane(role: str, html: str = "", **options: Any) -> Text:
    """Return a place for HTML, in which any text from a user must have been escaped."""
    options = {"sizing_mode": "stretch_width", "margin": (1, 5)} | options
    return Text(value=html, label="", css_classes=[role], stylesheets=[_STYLE], **options)


def caption(role: str, html: str) -> Text:
    """Return a few words that take only the width that they need."""
    return text_pane(role, html, sizing_mode=None, align="center", styles={"white-space": "nowrap"})


def button(label: str, action: Callable[[], None], **options: Any) -> Any:
    """Return a button that calls `action`."""
    options = {"margin": MARGIN, "align": "end"} | options
    return pn.widgets.Button(label=label, on_click=lambda _: action(), **options)


def toggle(label: str) -> Any:
    """Return a button that stays pressed. A checkbox would ignore clicks on its label."""
    return pn.widgets.Toggle(
        label=label, color="primary", variant="outline", margin=MARGIN, align="end"
    )


def watch(widget: Any, action: Callable[[Any], None]) -> Any:
    """Call `action` with each new value of `widget`, and return the widget."""
    widget.param.watch(lambda event: action(event.new), "value")
    return widget


class Field:
    """A text box. If `accept` refuses its text, that stays, flagged with the reason in `flag`."""

    def __init__(
        self, label: str, text: str, accept: Callable[[str], None], **options: Any
    ) -> None:
        self._accept, self._is_own_change = accept, False
        self.box = pn.widgets.TextInput(
            label=label, value=text, stylesheets=[_FLAGGED], margin=MARGIN, **options
        )
        self.flag = text_pane("flag", visible=False)
        watch(self.box, self._typed)

    def set(self, text: str) -> None:
        """Show a value that is already in force."""
        self._is_own_change = True
        try:
            self.box.value = text
        finally:
            self._is_own_change = False
        self.mark("")

    def enter(self, text: str) -> None:
        """Act as if `text` had been typed, even if the box holds it already."""
        self.set(text)
        self._typed(text)

    def mark(self, reason: str) -> None:
        """Flag the box, or with no reason clear the flag."""
        self.box.css_classes = ["flagged"] * bool(reason)
        self.flag.param.update(value=escape(reason), visible=bool(reason))

    def _typed(self, text: str) -> None:
        if self._is_own_change:
            return
        try:
            self._accept(text)
        except SoftdeepError as error:
            self.mark(on_page(error))
        else:
            self.mark("")


class Saver(JSComponent):  # type: ignore[misc]
    """Hands a file to the browser. Panel's own button would make it on the page's thread."""

    _esm = """
    export function render({ model }) {
      model.on("msg:custom", ({ name, content }) => {
        const bytes = Uint8Array.from(atob(content), (c) => c.charCodeAt(0))
        const link = document.createElement("a")
        link.href = URL.createObjectURL(new Blob([bytes]))
        link.download = name
        link.click()
        setTimeout(() => URL.revokeObjectURL(link.href), 60000)
      })
    }
    """

    def save(self, name: str, content: bytes) -> None:
        """Start the download."""
        self._send_msg({"name": name, "content": base64.b64encode(content).decode()})
