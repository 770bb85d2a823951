import gymnasium as gym
import pytest

import carrace_gym
from carrace_gym.sim.tracks import read_track

TRACK = [[50.5, 60], [300, 120.25], [10, 400]]


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "track.csv").write_bytes(text.encode(encoding))
        return tmp_path / "track.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "50.5,60\n300,120.25\n10,400",
        "\ufeffx,y\r\n50.5,60\r\n300,120.25\r\n10,400\r\n",
        "\ufeff50.5,60\r300,120.25\r10,400\r",
        "X;Y\n50,5;60\n300;120,25\n10;400\n",
        "50,5;60\n\n;\n300;120,25\n10;4E+02\n;\n",
        "x\ty\n50.5\t60\n300\t120.25\n10\t400\n",
        'x, y\n"50,5", 60\n 300 ,"120,25"\n10,400\n',
        "My track; 3 points,,\n,,\nName,Y (px),X (px)\na,60,50.5\nb,120.25,300\nc,400,10\n",
        "My track,,\n,50.5,60\n,300,120.25\n,10,400\n",
        ",x,y\n0,50.5,60\n1,300,120.25\n2,10,400\n",
    ],
)
def test_a_track_reads_the_same_however_it_was_saved(saved, text):
    assert read_track(saved(text)).tolist() == TRACK


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n\n3,abc\n", "line 4: y is 'abc'"),
        ("x,y\n1,2\n3\n", "line 3: y is ''"),
        ("1O,2\n3,4\n", "line 1: x is '1O'"),
        ("x,y\nnan,2\n", "line 2: x is 'nan'"),
        ("x,y\n1,5,2,5\n", "line 2: too many values"),
        ("1,50,60\n2,70,80\n", "line 1: too many values"),
        ("x,y\n1,2\n3,401\n", r"line 3: \(3.0, 401.0\) is off the field"),
        ("1,2\nx,y\n3,4\n", "line 1: there are numbers above the header"),
        ("x,y,x\n1,2,3\n", "appears twice"),
        ("0,1\n350,50\n50,200\n", "line 1: .* the header that pandas gives"),
        (",0,1\n0,350,50\n1,50,200\n", "line 1: .* the header that pandas gives"),
        ("My track\nrow,column\n50,350\n", "line 2: .* a header must name x, y"),
        ("y;x\n50,350\n60,70\n", "line 1: .* a header must name x, y"),
        ("350 50\n50,200\n60,70\n", "line 1: .* no row of numbers"),
        ("x (mm),y (mm)\n50,200\n", "line 1: 'x .mm.' has another unit"),
        ("x,y\n", "no rows"),
        ("", "no rows"),
        ("1,2\n" * 300_000, "too large"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_row_is_named(saved, text, message):
    with pytest.raises(ValueError, match=message):
        read_track(saved(text))


def test_other_encodings_are_read_or_named(saved):
    assert read_track(saved("Nürburg\nx,y\n1,2\n", "cp1252")).tolist() == [[1, 2]]
    with pytest.raises(ValueError, match="UTF-8"):
        read_track(saved("x,y\n1,2\n", "utf-16"))


def test_a_file_serves_wherever_waypoints_do(saved):
    path = saved("50.5,60\n300,120.25\n10,400")
    env = gym.make("CarRace-v0", waypoints=str(path))
    env.reset()
    assert env.unwrapped.waypoints.tolist() == TRACK[:2]
    results = [carrace_gym.evaluate("ppo", races=1, waypoints=each) for each in (path, TRACK)]
    assert results[0].scores == results[1].scores
