"""Every command and public function, in one table: python -m benchmarks.everything [WORD ...]

Each is timed on a small input, the usual one and ten times that, beside its peer or a plain limit.
It needs the `bench` extra, and Linux. Words pick the rows whose names hold one of them.
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks import commands, functions
from benchmarks.measuring import best_of, call_cost

HEADER = """\
| What | Small / large | Seconds | Growth | Peak GB | Against | Speed ratio |
|---|---|---|---|---|---|---|"""


def measure(case, sizes, scratch, is_function):
    """Our cost at each size, and the peer's at the first and the last."""
    ours, theirs = [], []
    for size in sizes:
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            own, peer = case(size, Path(folder))
            if is_function:
                own, peer = partial(call_cost, own), partial(call_cost, peer)
            if not ours and is_function:
                own(), peer()  # loads the libraries and the kernels
            ours.append(best_of(own))
            if size in (sizes[0], sizes[-1]):
                theirs.append(best_of(peer))
    return ours, theirs


def row(name, case, unit, small, usual, peer, *, scratch, is_function):
    sizes = sorted({small, usual, 10 * usual}) if usual else [small]
    # A process of its own, so that no case inherits another's memory.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        ours, theirs = pool.submit(measure, case, sizes, scratch, is_function).result()
    shown, ends = ([each[0], each[-1]][: len(each)] for each in (ours, sizes))
    cells = [
        name if is_function else f"`prisim {name[1:]}",
        f"{' / '.join(f'{size:,}' for size in ends)} {unit}" * bool(unit),
        " / ".join(f"{cost.seconds:.3g}" for cost in shown),
        f"{ours[-1].seconds / ours[-2].seconds:.1f}×" if usual else "",
        " / ".join(f"{cost.peak_bytes / 1e9:.2f}" for cost in shown),
        peer,
        " / ".join(
            f"{float(f'{peer_cost.seconds / cost.seconds:.2g}'):g}×"
            for cost, peer_cost in zip(shown, theirs, strict=True)
        ),
    ]
    return f"| {' | '.join(cells)} |"


def main():
    print(HEADER)
    with tempfile.TemporaryDirectory() as scratch:
        for module in (functions, commands):
            for case in module.CASES:
                if any(word in case[0] for word in sys.argv[1:] or [""]):
                    print(row(*case, scratch=scratch, is_function=module is functions), flush=True)


if __name__ == "__main__":
    main()
