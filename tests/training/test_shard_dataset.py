import pytest
from torch.utils.data import DataLoader

import prisim


def rows(dataset, workers=0):
    loader = DataLoader(dataset, batch_size=64, num_workers=workers)
    return [
        (row[0].item(), row[-1].item(), dataset.classes[label])
        for pri_us, labels in loader
        for row, label in zip(pri_us, labels, strict=True)
    ]


@pytest.fixture(scope="module")
def stored(sets):
    table = prisim.load(sets[0].folder.path).select("pri_us", "modulation").collect()
    return [(pri_us[0], pri_us[-1], name) for pri_us, name in table.rows()]


def test_it_serves_the_stored_rows_in_order(sets, stored):
    assert rows(prisim.ShardDataset(sets[0].folder.path)) == stored


def test_loader_workers_serve_each_row_once_in_a_new_order_each_epoch(sets, stored):
    dataset = prisim.ShardDataset(sets[0].folder.path, shuffle=True)
    first = rows(dataset, workers=2)
    dataset.set_epoch(1)
    second = rows(dataset, workers=2)
    assert sorted(first) == sorted(second) == sorted(stored)
    assert first != second
    assert len(dataset) == len(stored)
