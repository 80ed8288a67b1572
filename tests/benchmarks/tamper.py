from benchmarks.rows import Row, timed
from support.repos import commit, git

FILES = 545


def on_a_large_suite(world):
    tests = "".join(f"\n\ndef test_case_{n}():\n    assert mean([{n}, {n}]) == {n}\n" for n in range(40))
    commit(world.repo, {f"tests/test_{n}.py": f"from stats import mean{tests}" for n in range(FILES)})
    git(world.repo, "switch", "--quiet", "-c", "change")
    commit(world.repo, {"tests/test_7.py": f"from stats import mean{tests.replace('== 3', '>= 3')}"})

    seconds = timed(lambda: world.nh("gate", "--only", "tamper", "--base", "main", code=1), 7)

    yield Row(f"nh gate --only tamper, {FILES} test files", seconds, "s", ("tamper", "wall_s"), 1 / 50)
