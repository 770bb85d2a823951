import dataclasses
import json
import math
import re

import numpy as np
import pytest

from carrace_gym import Family, RaceConfig, make_family
from carrace_gym.validation.checks import real_number, whole_number


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: RaceConfig(key_hold=0), "key_hold must be a whole number from 1 to 100, not 0."),
        (
            lambda: RaceConfig(key_hold=True),
            "key_hold must be a whole number from 1 to 100, not True.",
        ),
        (
            lambda: RaceConfig(key_hold="2"),
            "key_hold must be a whole number from 1 to 100, not '2'.",
        ),
        (
            lambda: RaceConfig(rules="Ring"),
            "Unknown rules 'Ring'. Did you mean 'ring'? Allowed: cec2007, ring.",
        ),
        (lambda: RaceConfig(seat=8), "seat must be 0, 1, 2, 3, 4, 5, 6, 7 or 'random', not 8."),
        (
            lambda: RaceConfig(circuit="oval", rangefinders=0),
            "rangefinders must be a whole number from 1 to 64, not 0.",
        ),
        (
            lambda: RaceConfig(next_waypoint_visible="no"),
            "next_waypoint_visible must be true or false, not 'no'.",
        ),
        (
            lambda: make_family("follower", pace=math.nan),
            "pace must be a number from 0 to 3, not nan.",
        ),
        (
            lambda: make_family("tree", inputs="speed"),
            "inputs must be a list of names, not 'speed'.",
        ),
        (
            lambda: make_family("mlp", hidden=[0]),
            "hidden must be a list of up to 8, each a whole number from 1 to 1024, not [0].",
        ),
        (lambda: real_number("keep", math.inf, 0), "keep must be a number of at least 0, not inf."),
    ],
)
def test_an_error_names_the_setting_what_is_allowed_and_the_value(make, message):
    with pytest.raises(ValueError, match=f"^{re.escape(message)}$"):
        make()


def test_numpys_values_and_lists_become_plain_ones():
    family = make_family("mlp", hidden=np.array([3, 4]), symmetric=np.True_)
    assert json.dumps(dataclasses.asdict(family)) == json.dumps(
        dataclasses.asdict(make_family("mlp", hidden=(3, 4), symmetric=True))
    )
    assert whole_number("seed", 2**70, least=0) == 2**70


def test_the_settings_of_a_users_class_are_taken_as_they_come():
    @dataclasses.dataclass(frozen=True)
    class Mine(Family):
        width: int = 0.5
        table: "NoSuchType" = None  # noqa: F821

    assert vars(Mine(table=[1])) == {"width": 0.5, "table": [1]}
