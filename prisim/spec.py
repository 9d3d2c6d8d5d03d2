"""The base of every spec, and how a spec is read from YAML and checked."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from prisim.errors import InputError

MAX_SPEC_BYTES = 2**20


class Spec(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, fields: Any) -> Any:
        known = list(cls.model_fields)
        for key in fields if isinstance(fields, Mapping) else ():
            if key not in known:
                close = get_close_matches(str(key), known, n=1)
                fix = f"did you mean {close[0]!r}?" if close else f"use {', '.join(known)}"
                raise ValueError(f"unknown key {key!r}; {fix}")
        return fields

    @classmethod
    def parse(cls, fields: Any, source: str) -> Self:
        """Validate `fields`. An error names `source` and each field that is wrong."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            problems = [
                ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]]))
                for problem in error.errors()
            ]
            message = "; ".join(dict.fromkeys(problems)).replace("Value error, ", "")
            raise InputError(f"{source}: {message}") from None

    def plain(self) -> dict[str, Any]:
        """The spec as JSON values, from which `parse` makes it again."""
        return self.model_dump(mode="json")


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML would keep the last of two equal keys and silently drop the first."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                raise yaml.MarkedYAMLError(
                    None, None, f"{key.value!r} is set twice", key.start_mark
                )
        return node


def read_yaml(path: str | Path) -> dict[str, Any]:
    try:
        if Path(path).stat().st_size > MAX_SPEC_BYTES:
            raise InputError(f"{path} is over 1 MiB, too large to be a spec.")
        with open(path, "rb") as stream:
            fields = yaml.load(stream, _UniqueKeyLoader)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(fields, dict):
        raise InputError(f"{path} must hold `key: value` lines.")
    return fields


def read_setting(setting: str) -> tuple[str, Any]:
    """`key=value` from the command line, where the value is YAML."""
    key, equals, value = setting.partition("=")
    if not equals:
        raise InputError(f"Write {setting!r} as key=value.")
    try:
        return key.strip(), yaml.load(value, _UniqueKeyLoader)
    except yaml.YAMLError:
        raise InputError(f"The value in {setting!r} is not valid YAML.") from None


def with_value(fields: Any, key: str, value: Any) -> Any:
    """A copy of nested dicts and lists with the dotted `key` (`classifiers.0.dropout`) set."""
    head, _, rest = key.partition(".")
    if isinstance(fields, list):
        if not head.isdecimal() or int(head) >= len(fields):
            raise InputError(f"{head!r} is not a position in a list of {len(fields)}, from 0.")
        items = list(fields)
        items[int(head)] = with_value(items[int(head)], rest, value) if rest else value
        return items
    # Wherever a spec takes a bare name, that is short for {name: ...}.
    mapping = {"name": fields} if isinstance(fields, str) else fields
    mapping = mapping if isinstance(mapping, dict) else {}
    return {**mapping, head: with_value(mapping.get(head), rest, value) if rest else value}
