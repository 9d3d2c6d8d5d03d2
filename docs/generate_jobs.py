"""Writes docs/jobs.md from the specs' own models: make docs"""

import inspect
from pathlib import Path
from pkgutil import resolve_name
from typing import Literal, get_args, get_origin

import yaml
from pydantic_core import PydanticUndefined, to_jsonable_python

from prisim.classifiers.catalogue import CLASSIFIERS
from prisim.classifiers.interface import Classifier, Fitted, Network, Training
from prisim.classifiers.user_code import UserEstimator, UserNetwork
from prisim.simulation.distribution import Distribution
from prisim.spec import Spec
from prisim.workflows.catalogue import KINDS
from prisim.workflows.job import Job

PAGE = Path(__file__).with_name("jobs.md")
INTRODUCTION = """\
# Job specs

<!-- Written by `make docs` from the models in prisim/. Edit their docstrings, not this page. -->

A job is a YAML file, and [`jobs/`](../jobs) has examples. Unknown keys are refused. So is a request
that the machines can never meet, as soon as Ray is up. [Commands](commands.md) says how to run one,
and [scenarios](scenarios.md) has the fields of `scenario`.
"""
BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def parts(annotation):
    """A type and all the types within it."""
    yield annotation
    for inner in get_args(annotation):
        yield from parts(inner)


def nested_specs(field):
    return [
        part
        for part in parts(field.annotation)
        if inspect.isclass(part)
        and issubclass(part, Spec)
        and not issubclass(part, Classifier | Distribution)
        and not part.__name__.endswith("Scenario")
    ]


def default(field):
    value = field.get_default(call_default_factory=True)
    if value is PydanticUndefined:
        return "Required"
    if value in (None, {}, ()) or isinstance(value, Spec):
        return ""
    text = yaml.safe_dump([to_jsonable_python(value)], default_flow_style=True, width=1000)
    return f"`{text.strip()[1:-1]}`"


def allowed(field):
    choices = [p for p in parts(field.annotation) if get_origin(p) is Literal]
    return ", ".join(
        [f"`{choice}`" for literal in choices for choice in get_args(literal)]
        + [f"[{spec.__name__}](#{spec.__name__.lower()})" for spec in nested_specs(field)]
        + ["[Classifiers](#classifiers)"] * (Classifier in parts(field.annotation))
        + [
            f"{sign} {getattr(rule, name):,}"
            for rule in field.metadata
            for name, sign in BOUNDS.items()
            if hasattr(rule, name) and getattr(rule, name) < 2**31
        ]
    )


def meaning(model, name):
    """A field that only changes its default keeps the description that it inherits."""
    inherited = (getattr(base, "model_fields", {}).get(name) for base in model.__mro__)
    return next((" ".join(f.description.split()) for f in inherited if f and f.description), "")


def section(heading, model, shown_in=None):
    """Fields that `shown_in` has with the same default, or that name the model, are left out."""
    shown = shown_in.model_fields if shown_in else {}
    rows = [
        f"| `{name}` | {default(field)} | {allowed(field)} | {meaning(model, name)} |"
        for name, field in model.model_fields.items()
        if name not in shown
        or (name not in ("kind", "name") and field.default != shown[name].default)
    ]
    table = ["| Field | Default | Values | Meaning |", "|---|---|---|---|", *rows]
    blocks = [heading, inspect.cleandoc(model.__doc__ or ""), "\n".join(table) * bool(rows)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def page():
    jobs = {kind: resolve_name(path) for kind, path in KINDS.items()}
    nested = [Job, *jobs.values()]
    for model in nested:
        found = [spec for field in model.model_fields.values() for spec in nested_specs(field)]
        nested += [spec for spec in dict.fromkeys(found) if spec not in nested]
    own = {"Your torch module": UserNetwork, "Your estimator": UserEstimator}
    classifiers = {f"`{name}`": model for name, model in CLASSIFIERS.items()} | own
    return "\n".join(
        [
            INTRODUCTION,
            section("## Every job", Job),
            *(section(f"## `{kind}`", job, Job) for kind, job in jobs.items()),
            "## Parts of jobs\n",
            *(section(f"### {spec.__name__}", spec) for spec in nested[len(jobs) + 1 :]),
            section("## Classifiers", Classifier),
            section("### Networks", Training),
            *(
                section(f"### {name}", model, Classifier if issubclass(model, Fitted) else Network)
                for name, model in classifiers.items()
            ),
        ]
    )


if __name__ == "__main__":
    PAGE.write_text(page())
