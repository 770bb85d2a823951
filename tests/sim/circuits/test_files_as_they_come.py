"""Circuit files as map services, other simulators and spreadsheets write them."""

import json

import numpy as np
import pytest

from carrace_gym import evaluate, load_circuit
from carrace_gym.sim.circuits.designs import DESIGNS
from carrace_gym.sim.circuits.loading import circuit_csv

TURNS = np.linspace(0, 2 * np.pi, 25)
LAP = np.column_stack([10 + 0.009 * np.cos(TURNS), 50 + 0.004 * np.sin(TURNS)]).round(6).tolist()
PADDOCK = [[10, 50], [10.001, 50], [10.001, 50.001], [10, 50.001], [10, 50]]


@pytest.fixture
def from_geojson(tmp_path):
    def load(**shapes):
        features = [
            {
                "type": "Feature",
                "properties": {"name": name},
                "geometry": {"type": kind, "coordinates": points},
            }
            for name, (kind, points) in shapes.items()
        ]
        path = tmp_path / "lap.geojson"
        path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
        return load_circuit(path)

    return load


def test_a_lap_in_pieces_is_joined_and_an_area_beside_it_is_left_out(from_geojson):
    whole = from_geojson(lap=("LineString", LAP))
    pieces = {
        "north": ("LineString", LAP[:9]),
        "east": ("LineString", LAP[16:]),
        "west": ("LineString", LAP[8:17][::-1]),
    }
    assert (
        from_geojson(**pieces, paddock=("Polygon", [PADDOCK]), nothing=("LineString", [])) == whole
    )
    assert from_geojson(lap=("MultiPolygon", [[LAP]])) == whole


def test_pieces_that_do_not_meet_are_listed(from_geojson):
    with pytest.raises(
        ValueError, match=r"north \(open, \d+ m\); south \(open, \d+ m\); paddock \(an area"
    ):
        from_geojson(
            north=("LineString", LAP[:13]),
            south=("LineString", LAP[14:-1]),
            paddock=("Polygon", [PADDOCK]),
        )


def test_a_circuit_can_be_driven_the_other_way():
    rows = [[0, 0, 6, 4], [120, 0, 6, 4], [120, 80, 6, 4], [0, 80, 6, 4]]
    by_hand = [[0, 0, 4, 6], [0, 80, 4, 6], [120, 80, 4, 6], [120, 0, 4, 6]]
    assert load_circuit(rows, reverse=True) == load_circuit(by_hand)
    assert (
        load_circuit("bean:reverse=true")
        == load_circuit("bean", reverse=True)
        != load_circuit("bean")
    )
    assert evaluate("follower", races=3, circuit="bean:reverse=true").laps.all()


POINTS = [(0, 0), (1200.5, 0), (1200.5, 800), (0, 800)]
EXPECTED = [[x, y, 6, 6] for x, y in POINTS]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("x_m,y_m", "{},{}"),
        ("# 26814762\n# 1b2d8a\n# s_m; x_m; y_m; psi_rad; vx_mps", "1.5;{};{};0.1;8.0"),
    ],
)
def test_a_line_with_no_widths_takes_the_width_that_is_given(header, row, tmp_path):
    path = tmp_path / "line.csv"
    path.write_text("\n".join([header, *(row.format(*point) for point in POINTS)]))
    assert load_circuit(f"{path}:width=12") == load_circuit(EXPECTED)
    with pytest.raises(ValueError, match=r"line\.csv:width=12"):
        load_circuit(path)


@pytest.mark.parametrize(
    ("space", "encoding"), [("\xa0", "utf-8"), ("\u202f", "utf-8"), ("\xa0", "cp1252")]
)
def test_a_french_spreadsheet_with_a_row_of_units(space, encoding, tmp_path):
    rows = [f"{x};{y};6;6;90".replace("1200.5", f"1{space}200,5") for x, y in POINTS]
    lines = ["x;y;width_right;width_left;speed", "m;m;[m];(m);km/h", *rows]
    (tmp_path / "lap.csv").write_text("\n".join(lines), encoding)
    assert load_circuit(tmp_path / "lap.csv") == load_circuit(EXPECTED)


def test_a_bad_cell_in_a_file_with_no_widths_is_named(tmp_path):
    (tmp_path / "line.csv").write_text("x_m,y_m\n0,0\n120,n/a\n120,80\n0,80")
    with pytest.raises(ValueError, match="line 3: y_m is 'n/a'"):
        load_circuit(f"{tmp_path}/line.csv:width=12")


@pytest.mark.parametrize("apart", [3.5, 12])
def test_rows_of_cones_are_not_taken_for_one_long_lap(apart, tmp_path):
    turns = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    lines = ["kind,x,y"]
    for kind, radius in (("blue", 80), ("yellow", 80 + apart)):
        lines += [f"{kind},{radius * np.cos(a):.2f},{radius * np.sin(a):.2f}" for a in turns]
    (tmp_path / "cones.csv").write_text("\n".join(lines))
    with pytest.raises(ValueError, match="lies along itself"):
        load_circuit(f"{tmp_path}/cones.csv:width=12")


def test_nor_is_a_straight_that_is_driven_out_and_back(tmp_path):
    points = "0,0 300,0 350,40 400,0 350,-40 300,0 0,0 -50,40 -100,0 -50,-40"
    (tmp_path / "lap.csv").write_text("\n".join(["x,y", *points.split()]))
    with pytest.raises(ValueError, match="lies along itself"):
        load_circuit(f"{tmp_path}/lap.csv:width=12")


@pytest.mark.parametrize("name", [*DESIGNS, "generated-0", "street-0"])
def test_a_road_that_crosses_itself_or_runs_beside_itself_is_one_lap(name, tmp_path):
    (tmp_path / "lap.csv").write_text(circuit_csv(load_circuit(name)))
    assert load_circuit(tmp_path / "lap.csv") == load_circuit(name)


@pytest.mark.parametrize(
    "content", [{"points": [[0, 0]]}, [[0, 0], [9, 9]], {"type": "Feature"}, 3]
)
def test_json_that_is_not_geojson_is_told_so_in_plain_words(content, tmp_path):
    (tmp_path / "lap.json").write_text(json.dumps(content))
    with pytest.raises(ValueError, match=r'not GeoJSON, in which each object has a "type".*CSV'):
        load_circuit(tmp_path / "lap.json")
