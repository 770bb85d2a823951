"""The recipe for a driver with someone's habits."""

from typing import Any

IMITATION: dict[str, Any] = {
    "family": "tanh",
    "family_settings": {"limits": True, "least_delay": 2},
    "optimiser": "cma",
    "objectives": ["likeness"],
    "opponents": ["solo"],
    "generations": 150,
    "races": 6,
}
