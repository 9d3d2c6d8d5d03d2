"""The options of every command that reads a pulse file."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Any

from typer import Argument, Option

from prisim.pulses.layout import PulseLayout

PulsePath = Annotated[
    str, Argument(metavar="FILE", help="Pulses as text, Parquet, HDF5, .npy, .npz or .mat.")
]


def reads_pulses(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer an option for each field of `PulseLayout`, in place of the command's `layout`."""
    options = [
        inspect.Parameter(
            field.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[str | None, Option(**field.metadata)],
        )
        for field in fields(PulseLayout)
    ]

    @functools.wraps(command)
    def with_layout(**given: Any) -> None:
        layout = PulseLayout(**{option.name: given.pop(option.name) for option in options})
        command(**given, layout=layout)

    own = inspect.signature(command).parameters
    parameters = [*(own[name] for name in own if name != "layout"), *options]
    with_layout.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_layout.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_layout
