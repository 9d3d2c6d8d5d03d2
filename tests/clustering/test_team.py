import itertools

import pytest

from prisim.clustering.engine.team import in_threads, interruptible


def test_an_interruption_stops_the_other_threads():
    def work(interrupted):
        if interrupted:
            raise KeyboardInterrupt
        for _ in interruptible(itertools.count()):
            pass

    with pytest.raises(KeyboardInterrupt):
        in_threads(work, [(True,), (False,)], threads=2)
