"""The HDF5 layout of the Turing Synthetic Radar Dataset, which fixes units that its files omit."""

import numpy as np

from prisim.pulses.fields import MEASURES, TIME, meaning_of
from prisim.tables.named_arrays import ArrayFile, texts

TURING_NAMES = ["ToA", "Frequency", "PulseWidth", "AoA", "Amplitude"]
TURING_FORMAT = "HDF5, Turing layout"


def describe_turing_layout(found: ArrayFile) -> None:
    """If the arrays are in this layout, give their columns its names and units."""
    data, listed = found.arrays.get("data"), found.arrays.get("metadata/feature_names")
    names = texts(listed.load()) if listed else found.attributes.get("metadata/feature_names")
    if data is None or data.shape[1:] != (len(TURING_NAMES),):
        return
    if names is None:
        described = any(path.startswith("data/") for path in found.attributes)
        others = {path.partition("/")[0] for path in found.arrays} - {"data", "labels", "metadata"}
        if described or others or data.dtype != np.float32:
            return
        names = TURING_NAMES
    meanings = [meaning_of(name) for name in names]
    found.attributes["data/feature_names"] = names
    says_units = any("unit" in path.lower() for path in (*found.attributes, *found.arrays))
    if {meaning.field for meaning in meanings} == {TIME, *MEASURES} and not says_units:
        found.file_format = TURING_FORMAT
        found.attributes["data/units"] = [
            meaning.field.unit if meaning.field and not meaning.unit else "" for meaning in meanings
        ]
