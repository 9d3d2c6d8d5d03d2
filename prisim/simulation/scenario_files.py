"""Finding a scenario's fields: by name, by file, or as changes to either."""

from pathlib import Path
from typing import Any

from prisim.errors import unknown_name
from prisim.spec import read_yaml

BUILT_IN = {
    file.stem: file for file in sorted(Path(__file__).with_name("scenarios").glob("*.yaml"))
}
_DISTRIBUTION_KEYS = {"uniform", "log_uniform", "choice"}


def scenario_fields(given: Any) -> Any:
    """Expand a built-in name, a YAML file's path, or either under `name` with keys to change."""
    if isinstance(given, str | Path):
        if given in BUILT_IN:
            return read_yaml(BUILT_IN[str(given)])
        if not Path(given).suffix and not Path(given).exists():
            raise unknown_name("scenario", given, BUILT_IN)
        return scenario_fields(read_yaml(given))
    if isinstance(given, dict) and "kind" not in given and isinstance(given.get("name"), str):
        name = given["name"]
        if name in BUILT_IN or Path(name).suffix in (".yaml", ".yml"):
            changes = {key: value for key, value in given.items() if key != "name"}
            base = scenario_fields(name)
            # So that no report passes it off as the original.
            renamed = {"name": f"{base.get('name', 'custom')} (changed)"} if changes else {}
            return _merged(base, changes | renamed)
    return given


def _merged(base: Any, changes: Any) -> Any:
    if isinstance(base, dict) and isinstance(changes, dict) and not _DISTRIBUTION_KEYS & {*changes}:
        return base | {key: _merged(base.get(key), value) for key, value in changes.items()}
    return changes
