import os
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numba
import numpy as np
import pytest

import carrace_gym
from carrace_gym.sim.field.ground import Field

# One small kernel, whose callee is in another file.
PROBE = """
import numpy as np
from carrace_gym.jit.compile import kernel
from carrace_gym.jit.maths import wrap

@kernel
def probe(angle):
    return wrap(angle)
"""
CALL = "from carrace_gym.sim.probe import probe as p; print(p(7.0), len(p.stats.cache_hits))"


def probe_in_a_copy(tmp_path):
    package = tmp_path / "carrace_gym"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(carrace_gym.__file__).parent, package, ignore=ignore)
    (package / "sim" / "probe.py").write_text(PROBE)

    def run(**variables):
        environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | variables
        output = subprocess.check_output(
            [sys.executable, "-c", CALL], cwd=tmp_path, env=environment
        )
        return float(output.split()[0]), int(output.split()[1])

    return package, run


def test_the_cache_is_used_until_a_callee_in_another_file_changes(tmp_path):
    package, run = probe_in_a_copy(tmp_path)
    assert [run(), run()] == [(7 - 2 * np.pi, 0), (7 - 2 * np.pi, 1)]
    maths = package / "jit" / "maths.py"
    maths.write_text(maths.read_text().replace("_TURN = 2 * math.pi", "_TURN = 6.0"))
    assert run() == (1.0, 0)
    assert len(list(package.glob("sim/__pycache__/kernels-*"))) == 1


def test_it_runs_where_no_directory_is_writable(tmp_path):
    package, run = probe_in_a_copy(tmp_path)
    blocker = package / "sim" / "__pycache__"
    blocker.write_text("a file where each cache folder would go")
    places = {"HOME": str(blocker), "XDG_CACHE_HOME": str(blocker)}
    assert [run(**places), run(**places)] == [(7 - 2 * np.pi, 0)] * 2


RACE = """
import sys, carrace_gym
for count in sys.argv[1:]:
    race = {"circuit": "bean", "rangefinders": int(count), "noise": 0.1}
    print(carrace_gym.evaluate("follower", races=3, **race).scores)
"""


def test_code_that_two_processes_cache_at_once_works_together_in_a_third(tmp_path):
    def started(*counts):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        command = [sys.executable, "-c", RACE, *counts]
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE)

    apart = [process.communicate()[0] for process in (started("5"), started("40"))]
    assert started("5", "40").communicate()[0] == b"".join(apart)
    assert apart[0] != apart[1]


# Each child counts its functions and types as the other does. The helper is too long to inline.
FORKS = f"""
import multiprocessing
import numpy as np
from carrace_gym.jit.compile import kernel, routine

@routine
def helper(record, total):
    {"total = total / 2 + record.value; " * 200}
    return total

@kernel
def entry(records):
    return helper(records[0], helper(records[1], 0.0))

def read(names):
    records = np.zeros(2, [(name, float) for name in names])
    records["value"] = 1
    return entry(records)

orders = ("value", "other"), ("other", "value")
for names in orders:
    child = multiprocessing.get_context("fork").Process(target=read, args=[names])
    child.start()
    child.join()
print(*map(read, orders), len(entry.stats.cache_hits))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="It needs fork.")
def test_code_that_forked_children_cache_for_different_records_is_not_exchanged(tmp_path):
    (tmp_path / "forks.py").write_text(FORKS)
    output = subprocess.check_output([sys.executable, tmp_path / "forks.py"])
    assert output.split() == [b"2.0", b"2.0", b"2"]


def test_nothing_compiles_twice():
    env, envs = gym.make("CarRaceDuel-v0"), gym.make_vec("CarRace-v0", 4)
    env.reset(seed=0, options={"waypoints": np.ones((2, 3), np.float32).T})
    envs.reset(seed=0)
    for action in (1, np.int32(1), np.uint8(1), np.array(1)):
        env.step(action)
    frozen = np.broadcast_to(np.int64(1), 4)
    for actions in ([1] * 4, np.ones(4, np.uint8), np.ones(8, int)[::2], frozen):
        envs.step(actions)
    carrace_gym.evaluate("sensible", "greedy", races=np.int32(70), max_episode_steps=np.int8(5))
    for kernel in Field.kernels:
        plain = [each for each in kernel.signatures if numba.boolean not in each]  # with no extras
        assert len({signature[0] for signature in plain}) == len(plain)


def test_a_damaged_cache_file_is_compiled_anew_and_a_failed_write_is_no_error(tmp_path):
    package, run = probe_in_a_copy(tmp_path)
    run()
    (file,) = package.glob("sim/__pycache__/kernels-*/probe*.nbc")
    whole = file.read_bytes()
    flipped = bytes(byte ^ (index % 97 == 96) for index, byte in enumerate(whole))
    for damaged in (b"", whole[: len(whole) // 2], flipped):
        file.write_bytes(damaged)
        assert run() == (7 - 2 * np.pi, 0)
    assert run() == (7 - 2 * np.pi, 1)
    file.unlink()
    file.mkdir()  # where it is to be written
    assert run() == (7 - 2 * np.pi, 0)


def test_without_the_compiler_the_command_says_why_it_cannot_run():
    command = [sys.executable, "-m", "carrace_gym", "evaluate", "greedy"]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    printed = subprocess.run(command, env=environment, capture_output=True, text=True).stderr
    assert printed.startswith("carrace: NUMBA_DISABLE_JIT is set")


UNTOUCHED = """
import numba
before = [dict(vars(each)) for each in (numba.types.Record, numba.config)]
import carrace_gym
carrace_gym.evaluate("greedy", races=1)
assert before == [dict(vars(each)) for each in (numba.types.Record, numba.config)]
print("untouched")
"""


def test_a_users_own_numba_code_is_compiled_as_if_the_package_were_not_there():
    assert subprocess.check_output([sys.executable, "-c", UNTOUCHED]).split() == [b"untouched"]


def test_it_says_once_that_it_is_compiling_and_is_silent_with_a_warm_cache(tmp_path):
    code = (
        "from carrace_gym.sim.state import seeds, streams\n"
        "streams.hashed(seeds.consecutive_seeds(0, 2), 1)"
    )
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "text": True, "check": True}
    cold, warm = (
        subprocess.run([sys.executable, "-c", code], capture_output=True, **options) for _ in "12"
    )
    assert (cold.stderr.count("is compiling"), cold.stdout, warm.stderr) == (1, "", "")
