"""The environment in which Ray listens on loopback only, contacts nothing and leaves home alone."""

import os
import secrets
import site
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

# Ray reads its token once per process, so every embedded Ray in this process shares one.
_TOKEN = secrets.token_hex(32)


def isolated_environment(home: Path) -> dict[str, str]:
    """Fill the private folder `home`, and return the variables for Ray's processes."""
    # Without this file Ray asks cloud metadata addresses where it runs; no setting stops that.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    (home / "token").touch(mode=0o600)
    (home / "token").write_text(_TOKEN)
    # Workers must still find the user's S3 credentials and `pip install --user` packages.
    (home / ".aws").symlink_to(Path.home() / ".aws")
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    return {
        "HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN_PATH": str(home / "token"),
        # Despite its name, this one keeps every port on loopback on Linux too.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        "GLOO_SOCKET_IFNAME": loopback,
        "NCCL_SOCKET_IFNAME": loopback,
    }


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
