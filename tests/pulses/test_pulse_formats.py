"""The same pulses, saved in every format."""

import zipfile

import h5py
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.io import savemat

import prisim
from prisim.errors import InputError
from prisim.pulses.layout import PulseLayout
from prisim.pulses.points import read_points, select_coordinates
from prisim.pulses.reader import read_recording

# Exact in float32.
PULSES = {
    "toa_us": np.array([10.5, 110.5, 260.25, 300, 1200.75, 1300]),
    "rf_mhz": np.array([9400.5, 9400, 3000, 9401, 3000.25, 9400]),
    "pw_us": np.array([1.5, 1.5, 20, 1.25, 20.5, 1.5]),
    "aoa_deg": np.array([-179.5, 179, 45, 180, 44.5, -178]),
    "amplitude_db": np.array([-60.0, -61, -80, -59.5, -81, -60]),
}
LABELS = np.array([0, 0, 1, 0, 1, 0])
FIELDS = PULSES | {"emitter": LABELS}
FRAME = pl.DataFrame(FIELDS)
MATRIX = FRAME.drop("emitter").to_numpy()
RECORDS = FRAME.to_numpy(structured=True)
BARE = dict(zip(["toa", "rf", "pw", "aoa", "amplitude"], PULSES.values(), strict=True))
UNITS = ["us", "MHz", "us", "deg", "dB"]


def hdf5(path, data_sets, attributes=None):
    with h5py.File(path, "w") as file:
        file.update(data_sets)
        for name, values in (attributes or {}).items():
            file[name].attrs.update(values)


def turing(path, labels=LABELS, names=("ToA", "Frequency", "PulseWidth", "AoA", "Amplitude")):
    data_sets = {"data": MATRIX.astype(np.float32), "labels": labels.astype(np.int8)}
    if names:
        data_sets["metadata/feature_names"] = np.array(names, "S")
        data_sets["metadata/transmitters/item_0/pris_us"] = [100.0, 150.0]
    hdf5(path, data_sets)


def numpy_file(save, *arrays, **named):
    def write(path):
        with path.open("wb") as file:
            save(file, *arrays, **named)

    return write


def matlab_73(path, variables):
    """As MATLAB lays it out: transposed, with text as uint16 and struct arrays as references."""

    def put(group, name, value):
        if isinstance(value, dict):
            node, kind = group.create_group(name), "struct"
            for key, inner in value.items():
                put(node, key, inner)
        elif isinstance(value, list):
            node, kind = group.create_group(name), "struct"
            for key in value[0]:
                refs = [put(held, str(len(held)), item[key]).ref for item in value]
                node[key] = np.array(refs, h5py.ref_dtype)[:, None]
        elif isinstance(value, str):
            node, kind = (
                group.create_dataset(name, data=np.uint16([[ord(c)] for c in value])),
                "char",
            )
        else:
            node, kind = group.create_dataset(name, data=np.atleast_2d(value).T * 1.0), "double"
        node.attrs["MATLAB_class"] = np.bytes_(kind)
        return node

    with h5py.File(path, "w", userblock_size=512) as file:
        held = file.create_group("#refs#")
        for name, value in variables.items():
            put(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def parquet_folder(path):
    path.mkdir()
    FRAME[:2].write_parquet(path / "a.parquet")
    FRAME[2:].write_parquet(path / "b.parquet")


def parquet_with_units(path):
    fields = [
        pa.field(n, pa.float64(), metadata={"unit": u}) for n, u in zip(BARE, UNITS, strict=True)
    ]
    schema = pa.schema([*fields, pa.field("label", pa.int8())])
    pq.write_table(pa.table([*BARE.values(), LABELS], schema=schema), path)


SAVERS = {
    "csv": FRAME.write_csv,
    "parquet": FRAME.write_parquet,
    "parquet folder": parquet_folder,
    "parquet, units in metadata": parquet_with_units,
    "parquet, lists": FRAME.select(pl.all().implode()).write_parquet,
    "turing": turing,
    "turing, labels in a column": lambda path: turing(path, LABELS[:, None]),
    "turing, no metadata": lambda path: turing(path, names=None),
    "hdf5 fields": lambda path: hdf5(path, FIELDS | {"iq": np.ones(6, complex), "fs": 1e6}),
    "hdf5 group": lambda path: hdf5(
        path, {f"run/pdw/{n}": v.astype(">f8") for n, v in FIELDS.items()} | {"cal/gain": [1, 2]}
    ),
    "hdf5 units": lambda path: hdf5(
        path, BARE | {"label": LABELS}, {n: {"units": u} for n, u in zip(BARE, UNITS, strict=True)}
    ),
    "hdf5 records": lambda path: hdf5(path, {"pdws": RECORDS}),
    "hdf5 named rows": lambda path: hdf5(
        path, {"x": MATRIX.T, "labels": LABELS}, {"x": {"columns": list(BARE), "units": UNITS}}
    ),
    "npy records": numpy_file(np.save, RECORDS),
    "npz": numpy_file(np.savez_compressed, **FIELDS, notes=np.array({"a": 1})),
    "npz matrix": numpy_file(np.savez, data=MATRIX, columns=list(PULSES), labels=LABELS),
    "mat rows": lambda path: savemat(path, FIELDS | {"fs": 1e6, "site": "north"}, appendmat=False),
    "mat columns": lambda path: savemat(path, FIELDS, False, oned_as="column", do_compression=True),
    "mat 4": lambda path: savemat(path, FIELDS, False, format="4"),
    "mat struct": lambda path: savemat(path, {"run": {"pdw": FIELDS}, "t": np.arange(9)}, False),
    "mat struct array": lambda path: savemat(path, {"pdw": RECORDS}, False),
    "mat 7.3": lambda path: matlab_73(path, FIELDS | {"site": "north"}),
    "mat 7.3 struct": lambda path: matlab_73(
        path,
        {"pdw": {n.replace("toa_us", "toa"): v for n, v in FIELDS.items()} | {"toa_unit": "µs"}},
    ),
    "mat 7.3 struct array": lambda path: matlab_73(path, {"pdw": FRAME.to_dicts()}),
}
MATRIX_SAVERS = {
    "text": lambda path: np.savetxt(path, MATRIX),
    "npy": numpy_file(np.save, np.asfortranarray(MATRIX)),
    "hdf5": lambda path: hdf5(path, {"data": MATRIX}),
    "mat": lambda path: savemat(path, {"pdw": MATRIX}),
    "mat 7.3": lambda path: matlab_73(path, {"pdw": MATRIX}),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "pulses.mat"


@pytest.mark.parametrize("form", SAVERS)
def test_every_format_gives_the_same_pulses_and_labels(path, form):
    SAVERS[form](path)
    read = read_recording(path)
    assert read.pulses.equals(FRAME.drop("emitter"))
    assert read.labels.dtype.is_integer()
    assert read.labels.to_list() == LABELS.tolist()
    assert read.source_rows.tolist() == list(range(6))


@pytest.mark.parametrize("form", MATRIX_SAVERS)
def test_a_matrix_without_names_needs_options(path, form):
    MATRIX_SAVERS[form](path)
    with pytest.raises(InputError, match=r"no header.*--time-column.*1 to 5.*--time-unit"):
        prisim.read_pulses(path)
    pulses = prisim.read_pulses(path, time_column=1, time_unit="us", rf_column=2, rf_unit="MHz")
    assert pulses.equals(FRAME["toa_us", "rf_mhz"])


@pytest.mark.parametrize(
    "save",
    [
        lambda path: np.savetxt(path, PULSES["toa_us"]),
        numpy_file(np.save, PULSES["toa_us"]),
        numpy_file(np.savez, PULSES["toa_us"]),
        lambda path: savemat(path, {"x": PULSES["toa_us"]}),
    ],
)
def test_one_bare_column_needs_only_its_unit(path, save):
    save(path)
    with pytest.raises(InputError, match=r"no unit.*--time-unit"):
        prisim.read_pulses(path)
    assert prisim.read_pulses(path, time_unit="us").equals(FRAME.select("toa_us"))


@pytest.mark.parametrize("form", ["turing", "mat struct", "npz"])
def test_clustering_reads_them_too(path, form):
    SAVERS[form](path)
    points = read_points(select_coordinates(path))
    assert np.array_equal(points.values, MATRIX[:, 1:4])
    assert points.labels.to_list() == LABELS.tolist()


def test_only_the_turing_layout_implies_units(path):
    hdf5(path, BARE)
    with pytest.raises(InputError, match="'toa' has no unit"):
        prisim.read_pulses(path)
    turing(path, names=("TOA (ns)", "RF", "PW", "AOA", "PA"))
    assert prisim.read_pulses(path)["toa_us"][0] == 0.0105


def test_fields_are_chosen_by_name_or_path(path):
    hdf5(path, {"a/stamp_ms": [1, 2], "a/who": [b"x", b"y"], "b/noise": [1.0, 2.0, 3.0]})
    for name in ("stamp_ms", "/a/stamp_ms"):
        pulses = prisim.read_pulses(path, time_column=name, label_column="who")
        assert pulses.rows() == [(1000, "x"), (2000, "y")]


@pytest.mark.parametrize("save", [savemat, matlab_73])
def test_of_several_tables_one_must_be_chosen(path, save):
    save(path, {"runs": [{"toa_us": np.array([1, 2])}, {"toa_us": np.array([3, 5, 8])}]})
    with pytest.raises(InputError, match=r"2 tables: 'runs/1', 'runs/2'.*--group"):
        prisim.read_pulses(path)
    assert prisim.read_pulses(path, group="/runs/2")["toa_us"].to_list() == [3, 5, 8]
    with pytest.raises(InputError, match="no table in 'run'; it has 'runs/1/toa_us'"):
        prisim.read_pulses(path, group="run")


def test_a_field_of_another_length_is_reported(path):
    hdf5(path, {"toa_us": [1, 2, 3], "rf_mhz": [9, 9]})
    assert (
        "'rf_mhz' left out, for a length other than 3"
        in read_recording(path).among.table.notices[0]
    )


def test_units_that_disagree_are_refused(path):
    hdf5(path, {"toa_us": [1, 2]}, {"toa_us": {"unit": "ns"}})
    with pytest.raises(InputError, match=r"in us by its name, and in ns by .* --time-unit"):
        read_recording(path)
    assert read_recording(path, PulseLayout(time_unit="ns")).pulses["toa_us"][0] == 0.001


def test_other_files_are_not_read_through_hdf5(path, tmp_path):
    hdf5(tmp_path / "other.h5", {"rf_mhz": [1.0, 2.0]})
    (tmp_path / "raw").write_bytes(bytes(16))
    with h5py.File(path, "w") as file:
        file.update(
            {"toa_us": [1, 2], "rf_mhz": h5py.ExternalLink(tmp_path / "other.h5", "rf_mhz")}
        )
        file.create_dataset("pw_us", (2,), "f8", external=[(tmp_path / "raw", 0, 16)])
        file["loop"] = file
    assert prisim.read_pulses(path, group="/").columns == ["toa_us"]


def workbook(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/workbook.xml", "")


def cut_short(save):
    def write(path):
        save(path)
        path.write_bytes(path.read_bytes()[:300])

    return write


def declared_huge(shape):
    def write(path):
        with h5py.File(path, "w") as file:
            file.create_dataset("toa_us", shape, "f8", chunks=True)

    return write


def matlab_table(path):
    matlab_73(path, {"T": np.arange(6)})
    with h5py.File(path, "r+") as file:
        file["T"].attrs["MATLAB_object_decode"] = 3


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda path: hdf5(path, {"toa_us": [1, np.nan]}), "row 2, column 'toa_us': 'nan'"),
        (lambda path: hdf5(path, {"cube": np.ones((2, 2, 2))}), "no table of numbers"),
        (numpy_file(np.save, np.array([{}, {}])), "cannot be read as a .npy file of numbers"),
        (numpy_file(np.save, np.ones((5, 1000))), "Transpose it"),
        (workbook, "Save its table as CSV"),
        (matlab_table, "writetable"),
        (cut_short(turing), "cannot be read as HDF5"),
        (cut_short(SAVERS["npz"]), "cannot be read as NumPy"),
        (cut_short(SAVERS["mat struct"]), "cannot be read as MATLAB"),
        (declared_huge((10**10,)), "the limit is 1,000,000,000"),
        (declared_huge((5, 10**9)), "1,000,000,000 columns"),
    ],
)
def test_what_cannot_be_read_is_refused_by_its_cause(path, save, message):
    save(path)
    with pytest.raises(InputError, match=message):
        read_recording(path)
