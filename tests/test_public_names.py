import inspect
import re
import subprocess
import sys

import pytest

import carrace_gym


def test_importing_the_package_loads_no_heavy_library():
    program = "import sys, carrace_gym; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "gymnasium" in loaded
    assert not {"numba", "msgspec", "scipy", "torch", "matplotlib"} & set(loaded)


@pytest.mark.parametrize("name", carrace_gym.__all__)
def test_each_public_name_says_what_it_takes_and_gives(name):
    public = getattr(carrace_gym, name)
    text = inspect.cleandoc(public.__doc__)
    assert not text.startswith(f"{name}(")  # as a dataclass's own does
    if inspect.isfunction(public):
        code = public.__code__
        starred = (code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)).bit_count()
        arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred]
        described = ", ".join(
            re.findall(r"^    ([\w, ]+): ", text.partition("Returns:")[0], re.MULTILINE)
        )
        assert set(arguments) == set(filter(None, described.split(", ")))
        assert ("Returns:" in text) == (public.__annotations__["return"] is not None)
