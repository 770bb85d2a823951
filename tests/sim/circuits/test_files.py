import numpy as np
import pytest

from carrace_gym import RaceConfig, generate_circuit, load_circuit
from carrace_gym.reports.conditions import conditions_of
from carrace_gym.sim.circuits.loading import circuit_csv
from tests.sim.circuits.geometry import first_hits, segments

CLEAN = circuit_csv(load_circuit("bean"))
HEADER, *LINES = CLEAN.splitlines()


def written(tmp_path, text):
    path = tmp_path / "mine.csv"
    path.write_text(text, encoding="utf-8", newline="")
    return path


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        "My circuit\n\n" + CLEAN.upper().replace(",", "\t") + "\n\t\t\t\n",
        "\n".join(LINES),
        "\n".join([HEADER, "m,m,m,m", *LINES]).replace("-", "\N{MINUS SIGN}"),
        "\n".join(",".join(["note", *line.split(",")[::-1]]) for line in [HEADER, *LINES]),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, text):
    assert load_circuit(written(tmp_path, text)) == load_circuit("bean")


def test_a_repeated_first_point_and_map_coordinates_change_no_wall():
    bean = load_circuit("bean")
    moved = load_circuit(np.vstack([bean.rows, bean.rows[:1]]) + np.array([5e5, 5e6, 0, 0]))
    np.testing.assert_allclose(moved.left, bean.left, atol=1e-6)


def test_right_is_right_and_a_model_track_can_be_scaled():
    angles = np.linspace(0, 2 * np.pi, 2000, endpoint=False)  # anticlockwise, so right is outside
    ring = load_circuit(
        np.c_[5 * np.cos(angles), 5 * np.sin(angles), [[0.8, 0.2]] * 2000], scale=10
    )
    for wall, metres in ((ring.right, 58), (ring.left, 48)):
        assert np.linalg.norm(wall - ring.size / 2, axis=1) * 0.2 == pytest.approx(metres, abs=0.1)
    assert len(ring.gates) < 110


def changed(line, text):
    return "\n".join([HEADER, *LINES[: line - 2], text, *LINES[line - 1 :]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of data"),
        ("x_m,y_m\n1,2\n", "no w_tr_right_m"),
        (changed(5, "1,two,5,5"), "line 5: y_m is 'two'"),
        (changed(5, "1,2,5"), "line 5: w_tr_left_m is ''"),
        (changed(5, "1,nan,5,5"), "not a number"),
        (changed(5, "1e999,2,5,5"), "must be finite"),
        (changed(5, "44,-62,-1,9"), "line 5, a width is negative"),
        (changed(5, "44,-62,1,1"), "line 5, the road is 2 m wide"),
        (changed(5, "900,900,5,5"), "line 5, the centre line doubles back"),
        (changed(5, "9000000,900,5,5"), "m long; it must be 60 to 100,000 m"),
        ("\n".join([HEADER, *LINES[:30]]), "cut short"),
        ("\n".join([HEADER, *LINES[:2]]), "needs 3 to"),
        ("0,0,0,6\n50,0,0,6\n50,4,0,6\n0,4,0,6\n0,0,0,6\n", "too tight"),
        (CLEAN * 1000, "too large"),
    ],
    ids=range(14),
)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=rf"mine\.csv.*{message}"):
        load_circuit(written(tmp_path, text))


def test_generated_circuits_repeat_differ_and_never_cross_themselves():
    circuits = [generate_circuit(seed) for seed in range(40)]
    assert len(set(circuits)) == 40
    assert circuits[7] == load_circuit("generated-7") == generate_circuit(7)
    for circuit in circuits:
        assert 290 < circuit.length * 0.2 < 3000
        walls = segments(circuit.left, circuit.right)
        ways = walls[:, 1] - walls[:, 0]
        others = np.where(np.eye(len(walls), dtype=bool)[..., None, None], np.nan, walls)
        # A little to the side, so that a ray does not run along the next piece of a straight.
        starts = walls[:, 0] + 0.05 * ways + 1e-3 * ways[:, ::-1] * [1, -1]
        assert (first_hits(starts, ways, others) > 0.9).all()


def test_the_real_circuits_keep_their_length_and_width(real_circuit):
    rows, circuit = np.loadtxt(real_circuit, delimiter=","), load_circuit(real_circuit)
    length = np.linalg.norm(rows[:, :2] - np.roll(rows[:, :2], 1, 0), axis=1).sum()
    assert circuit.length * 0.2 == pytest.approx(length, rel=0.005)
    widths = np.linalg.norm(circuit.left - circuit.right, axis=1) * 0.2
    assert widths == pytest.approx(rows[:, 2:].sum(axis=1), rel=0.15)


SQUARE = [[-300, -200, 10, 3], [300, -200, 10, 3], [300, 1200, 10, 3], [-300, 1200, 10, 3]]


@pytest.mark.parametrize(
    "text",
    [
        "x,y,width_left,width_right\n-300,-200,3,10\n300,-200,3,10\n300,1200,3,10\n-300,1200,3,10",
        "X (m);Y (m);Left width;Right width\n-300;-200;3;10\n300;-200;3,0;10\n300;1.200;3;10\n"
        "-300;1.200,0;3;10",
        f'{HEADER}\n-300,-200,10,3.0\n300,-200,10,3\n300,"1,200",10,3\n-300,"1,200.0",10,3',
    ],
)
def test_other_headers_and_thousands_are_read_where_the_file_shows_what_they_mean(tmp_path, text):
    assert load_circuit(written(tmp_path, text)).rows.tolist() == SQUARE


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f'{HEADER}\n-300,-200,6,6\n300,-200,6,6\n300,"1,200",6,6', "line 4: .* 1.2 or 1200"),
        (f"{HEADER}\n-300,-200,6,6\n300,1.200,6,6".replace(",", ";"), "line 3: .* 1.2 or 1200"),
        ("east,north,port,starboard\n" + "\n".join(LINES), "line 1: .* a header must name"),
        ("0,1,2,3\n" + "\n".join(LINES), "line 1: .* pandas"),
        (CLEAN.replace("x_m", "x (ft)"), "line 1: .* another unit"),
    ],
    ids=range(5),
)
def test_what_could_be_read_in_two_ways_is_refused_by_its_line(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        load_circuit(written(tmp_path, text))


def test_street_circuits_have_tighter_corners_and_pools_of_them_keep_their_names():
    def sharp_points(circuit):
        ways = np.diff(circuit.rows[:, :2] @ [1, 1j])
        return (np.abs(np.angle(ways[1:] / ways[:-1])) > 0.15).sum()

    config = RaceConfig(circuit=["generated-0..19", "street-20..39"])
    bends = np.reshape([sharp_points(each) for each in config.circuits], (2, 20))
    assert np.median(bends[1]) > 1.3 * np.median(bends[0])
    assert conditions_of(config)["circuit"] == ["generated-0..19", "street-20..39"]
    assert config.circuits[-1] == generate_circuit(39, street=True)
