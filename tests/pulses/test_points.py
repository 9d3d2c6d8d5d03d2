import numpy as np
import polars as pl
import pytest

from prisim.errors import InputError
from prisim.pulses.fields import role_of
from prisim.pulses.layout import PulseLayout
from prisim.pulses.points import read_points, select_coordinates
from prisim.storage.location import Location


def select(place, columns, labels, **layout):
    return select_coordinates(place, columns, PulseLayout(label_column=labels, **layout))


def saved(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    return Location.of(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("role", "names"),
    [
        ("time", ["toa_us", "TOA(s)", "ToA", "Pulse Start Time (s)", "t", "t_us", "timeStamp"]),
        ("time", ["UTCTime", "Arrival (ns)"]),
        ("id", ["id", "pulseID", "#", "Unnamed: 0", "__index_level_0__", "Pulse No."]),
        ("recording", ["scene_id", "Recording", "captureID"]),
        ("label", ["label", "Emitter", "emitter_id", "true_class", "ground truth"]),
        (None, ["rf_mhz", "width", "grid", "rise_time_ns", "delta_toa", "emitter_rf", "x", "频率"]),
    ],
)
def test_roles_come_from_whole_words(role, names):
    assert {name: role_of(name) for name in names} == dict.fromkeys(names, role)


def test_the_default_choice_is_explained(tmp_path):
    place = saved(tmp_path, ",toa_us,rf,note,pw,emitter\n0,1,9,a,2,x\n1,2,8,b,3,\n")
    points = read_points(select(place, None, None))
    assert points.values.tolist() == [[9, 2], [8, 3]]
    assert points.labels.to_list() == ["x", None]
    assert points.selection.describe() == (
        "'rf', 'pw', leaving out 'Unnamed: 0' (id); 'toa_us' (time); 'note' (not numbers); "
        "'emitter' (label)"
    )


def test_one_bad_cell_does_not_drop_its_column(tmp_path):
    with pytest.raises(InputError, match="line 3, column 'pw': 'n/a'"):
        read_points(select(saved(tmp_path, "rf,pw\n1,2\n3,n/a\n4,5\n"), None, None))


def test_named_columns_may_be_any(tmp_path):
    place = saved(tmp_path, "toa_ns,kind,rf\n1800000000000000003,1,9\n1800000000000000001,2,9\n")
    points = read_points(select(place, ["TOA_NS"], "Kind"))
    assert points.values.tolist() == [[2], [0]]
    assert points.origin.tolist() == [1.8e18]
    assert select(place, None, "kind").columns == ["rf"]


def test_single_precision_stays_known(tmp_path):
    pl.DataFrame({"x": np.float32([1, 2])}).write_parquet(tmp_path / "t.parquet")
    assert read_points(select(Location.of(tmp_path), None, None)).values.dtype == np.float32


@pytest.mark.parametrize(
    ("text", "columns", "labels", "message"),
    [
        ("toa_us,id\n1,2\n3,4\n", None, None, "--columns"),
        ("x,y\n1,2\n3,4\n", ["x", "X"], None, "named twice"),
        ("x,y\n1,2\n3,4\n", ["x"], "x", "cannot be both"),
        ("x,y\n1,2\n3,4\n", None, "z", "no column 'z'"),
        ("x,y\n1,2\n", None, None, "one row"),
    ],
)
def test_impossible_choices_are_refused(tmp_path, text, columns, labels, message):
    with pytest.raises(InputError, match=message):
        read_points(select(saved(tmp_path, text), columns, labels))


@pytest.mark.parametrize(
    ("header", "columns", "layout", "expected"),
    [
        ("rf,Bearing (deg),PA (dB)", None, {}, (["rf", "Bearing (deg)"], {1: 360})),
        ("rf,AOA (mrad),Recording", None, {}, (["rf", "AOA (mrad)"], {1: 2000 * np.pi})),
        ("rf,DOA,power", None, {}, (["rf", "DOA"], {1: 360})),
        (
            "rf,phi,level",
            None,
            {"aoa_column": "phi", "amplitude_column": "3"},
            (["rf", "phi"], {1: 360}),
        ),
        ("rf,angle,amp", ["angle", "amp"], {}, (["angle", "amp"], {0: 360})),
        ("rf,angle,x", None, {"aoa_column": "none"}, (["rf", "x"], {})),
        ("rf,angle,x", ["angle"], {"aoa_column": "none"}, (["angle"], {})),
        ("toa_s,toa_ns,amplitude", None, {}, (["amplitude"], {})),
    ],
)
def test_angles_are_circular_and_amplitude_is_left_out(tmp_path, header, columns, layout, expected):
    place = saved(tmp_path, f"{header}\n1,359,3\n2,1,4\n")
    points = read_points(select(place, columns, None, **layout))
    assert (points.selection.columns, points.full_turns) == (
        expected[0],
        pytest.approx(expected[1]),
    )


def test_interleaved_scenes_keep_the_tables_order_and_one_can_be_picked(tmp_path):
    place = saved(tmp_path, "scene_id,x,emitter\nb,1,0\na,2,0\nb,3,1\na,4,\n")
    points = read_points(select(place, None, None))
    assert points.values.ravel().tolist() == [1, 2, 3, 4]
    assert (points.labels.to_list(), points.scenes.to_list()) == ([0, 0, 1, None], list("baba"))
    picked = read_points(select(place, None, None, recording="a"))
    assert (picked.values.ravel().tolist(), picked.source_rows.tolist()) == ([2, 4], [1, 3])
