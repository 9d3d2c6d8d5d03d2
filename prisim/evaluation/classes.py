"""A classifier's classes, each of which stands for one or more modulations."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Classes = dict[str, tuple[str, ...]]


def class_of(classes: Classes) -> dict[str, str]:
    return {modulation: name for name, members in classes.items() for modulation in members}


def class_indices(modulations: pa.ChunkedArray, classes: Classes) -> np.ndarray:
    """The position in `classes` of each row's class, or -1 if it is in none."""
    names = class_of(classes)
    positions = np.array([*map(list(classes).index, names.values()), -1])
    return positions[pc.index_in(modulations, pa.array(list(names))).fill_null(-1).to_numpy()]


def shared_classes(first: Classes, second: Classes) -> list[set[str]]:
    """The finest groups of modulations that both classifiers can name."""
    groups: list[set[str]] = []
    for members in (*first.values(), *second.values()):
        touching = [group for group in groups if group & {*members}]
        groups = [group for group in groups if group not in touching]
        groups.append({*members}.union(*touching))
    known_to_both = class_of(first).keys() & class_of(second).keys()
    return [group for group in groups if group <= known_to_both]
