"""The circuit files of F1TENTH, of DeepRacer and of maps."""

import json

import numpy as np
import pytest

from carrace_gym import evaluate, load_circuit

BEAN = load_circuit("bean")
ANGLES = np.linspace(0, 2 * np.pi, 121)  # the last repeats the first
RING = np.c_[np.cos(ANGLES), np.sin(ANGLES)]


def test_a_model_track_is_refused_with_the_setting_that_makes_it_load(tmp_path):
    path = tmp_path / "Spielberg_centerline.csv"
    np.savetxt(path, BEAN.rows / 10, delimiter=", ", header="x_m, y_m, w_tr_right_m, w_tr_left_m")
    with pytest.raises(ValueError, match="FILE:scale=10"):
        load_circuit(path)
    assert load_circuit(f"{path}:scale=10").left == pytest.approx(BEAN.left)
    assert load_circuit(f"{path}:scale=10:width=20").mean_width == pytest.approx(100, rel=0.01)
    assert evaluate("follower", races=2, circuit=[f"{path}:scale=10"]).laps.min() >= 2


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("borders", [(4.7, 5.6), (5.6, 4.7)])
def test_deepracer_borders_are_found_on_either_side(tmp_path, way, borders):
    table = np.hstack([radius * RING for radius in (5, *borders)])[::way]
    np.save(tmp_path / "track.npy", np.repeat(table, 1 + (np.arange(121) % 9 == 0), axis=0))
    ring = load_circuit(tmp_path / "track.npy", scale=10)
    for wall, metres in zip((ring.left, ring.right), (47, 56)[::way], strict=True):
        assert np.linalg.norm(wall - ring.size / 2, axis=1) * 0.2 == pytest.approx(metres, abs=0.2)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("It was unpickled.",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (np.array([Trap()]), "plain numbers"),
        (RING, r"shape \(n, 6\)"),
        (np.full((9, 6), np.nan), "finite"),
    ],
)
def test_a_wrong_npy_file_is_refused(tmp_path, content, message):
    np.save(tmp_path / "track.npy", content)
    with pytest.raises(ValueError, match=message):
        load_circuit(tmp_path / "track.npy")


def geojson(tmp_path, *lines):
    features = [
        {"type": "Feature", "geometry": {"type": "LineString", "coordinates": each}}
        for each in lines
    ]
    path = tmp_path / "map.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


# At latitude 45, a degree is 78,847 m of longitude and 111,132 m of latitude.
ON_THE_MAP = np.round([9, 45] + 500 * RING / [78_847, 111_132], 9).tolist()


def test_geojson_is_measured_in_metres_and_a_pit_lane_is_left_out(tmp_path):
    ring = load_circuit(geojson(tmp_path, ON_THE_MAP[:9], ON_THE_MAP))
    assert ring.size * 0.2 == pytest.approx([1012, 1012], abs=0.5)
    assert np.ptp(ring.left, axis=0) * 0.2 == pytest.approx([988, 988], abs=0.5)  # anticlockwise


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ((ON_THE_MAP[:60], ON_THE_MAP[70:-9]), "must meet end to end"),
        (((900 * RING).tolist(),), "longitude"),
    ],
)
def test_a_wrong_map_is_refused(tmp_path, lines, message):
    with pytest.raises(ValueError, match=message):
        load_circuit(geojson(tmp_path, *lines))
