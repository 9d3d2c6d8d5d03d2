"""The examples of docs/extending.md, exactly as printed."""

import re
from pathlib import Path

import yaml

PAGE = Path(__file__).parents[1] / "docs/extending.md"


def write_extensions(folder):
    """Write the page's files into `folder`, and return its job's spec."""
    for name, content in re.findall(r"```\w+\n# (\w+\.\w+)\n(.*?)```", PAGE.read_text(), re.S):
        assert len(content.splitlines()) < 30
        (folder / name).write_text(content)
    return yaml.safe_load((folder / "mine.yaml").read_text())
