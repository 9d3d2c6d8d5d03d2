"""The kernel cache, in a small package that has our `compiling.py` and can be edited."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from prisim import compiling

SOURCES = {
    "__init__.py": "if False:\n    import prisim.science.unrelated\n",
    "units/__init__.py": "THOUSANDS = 1000\n",
    "units/base.py": "BASE = 100  # µs\n",
    "units/tens.py": "TENS = 10\n",
    "science/__init__.py": "",
    "science/ones.py": "ONES = 1\n",
    "science/derived.py": "from prisim.units.base import BASE\n\nHUNDREDS = BASE\n",
    "science/unrelated.py": """
from prisim.compiling import kernel

@kernel
def other():
    return 1
""",
    "science/options.py": """
from functools import partial
from prisim import compiling

kernel = partial(compiling.kernel, error_model="numpy")
""",
    "science/kernels.py": """
import prisim.science.ones as ones
from prisim.science.derived import HUNDREDS
from prisim.science.options import kernel
from prisim.units import (
    THOUSANDS,  # (a constant of the package itself)
    tens,
)

@kernel
def divide(divisor):
    return (THOUSANDS + HUNDREDS + tens.TENS + ones.ONES) / divisor
""",
}
CALL = """
import json
from prisim.science.kernels import divide
try:
    by_zero = str(divide(0.0))
except ZeroDivisionError:
    by_zero = "refused"
print(json.dumps([divide(1.0), by_zero, "cached" if divide.stats.cache_hits else "compiled"]))
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "prisim"
    for name, source in SOURCES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(source, "utf-8")
    shutil.copy(compiling.__file__, folder)
    return folder


def call(package):
    # Python's own cache would miss an edit of the same size within the same second.
    variables = os.environ | {"PYTHONPATH": str(package.parent), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-c", CALL]
    return json.loads(subprocess.check_output(command, cwd=package.parent, env=variables))


def edit(file, old, new):
    file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")


def test_a_kernel_follows_every_constant_and_option_that_it_imports(package):
    assert call(package) == [1111, "inf", "compiled"]
    for name, total in {
        "science/ones.py": 1112,
        "units/tens.py": 1122,
        "units/base.py": 1222,
        "units/__init__.py": 2222,
    }.items():
        edit(package / name, "= 1", "= 2")
        assert call(package) == [total, "inf", "compiled"], name
    edit(package / "science/options.py", "numpy", "python")
    assert call(package) == [2222, "refused", "compiled"]


def test_a_kernel_stays_cached_when_other_files_change(package):
    call(package)
    edit(package / "science/unrelated.py", "return 1", "return 2")
    assert call(package) == [1111, "inf", "cached"]
