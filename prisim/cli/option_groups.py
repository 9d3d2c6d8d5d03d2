"""Options that several commands share, declared once as the fields of a dataclass."""

import functools
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

from typer import Option


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer an option for each field of a parameter that is a dataclass."""
    own = signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)
    }
    shown = [each for name, each in own.items() if name not in groups]
    for field in (field for group in groups.values() for field in fields(group)):
        # A class outside `cli` may not import Typer, so it describes its options in metadata.
        kind: Any = (
            Annotated[field.type, Option(**field.metadata)] if field.metadata else field.type
        )
        shown.append(
            Parameter(field.name, Parameter.KEYWORD_ONLY, default=field.default, annotation=kind)
        )

    @functools.wraps(command)
    def expanded(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    expanded.__signature__ = Signature(shown)  # type: ignore[attr-defined]
    expanded.__annotations__ = {each.name: each.annotation for each in shown}
    return expanded
