"""One self-contained HTML page from a template and figures."""

import base64
import io
from typing import Any

import jinja2
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.figure import Figure

from prisim.storage.location import Location

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")

plot_style = rc_context(
    {
        "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 10,
        "figure.constrained_layout.use": True,
        "font.size": 9,
        "legend.frameon": False,
        # Labels hold users' names, in which a dollar sign is only a dollar sign.
        "text.parse_math": False,
    }
)
"""Decorates a function that draws a figure."""


@plot_style
def svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", dpi=130, metadata={"Date": None})
    return buffer.getvalue()


def _image(figure: Figure | bytes, description: str) -> Markup:
    encoded = base64.b64encode(svg(figure) if isinstance(figure, Figure) else figure).decode()
    return Markup('<img alt="{}" src="data:image/svg+xml;base64,{}">').format(description, encoded)


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("prisim.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "image": _image,
    "percent": lambda share: f"{share:.2%}",
    "count": lambda number: f"{number:,}",
    "p_value": lambda p: "< 0.0001" if p < 1e-4 else f"{p:.2g}",
}


def write_page(file: Location, template: str, **context: Any) -> None:
    """Templates extend `page.html`, and show a figure with `{{ figure | image("alt text") }}`."""
    file.write(_templates.get_template(template).render(context).encode())
