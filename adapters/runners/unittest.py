"""Python's unittest. Tests can print into its own output, so it is started with a result class that lists them."""

import posixpath
import re
from collections import defaultdict
from shlex import quote

from .listing import LISTING, read_listing
from .project import Project
from .runner import Call, Runner

_TEST_FILE = r"^(?!(.*/)?(testdata|fixtures|vendor|node_modules|examples?)/)(.*/)?(test[^/]*|[^/]*_test)\.py$"
_USES_UNITTEST = re.compile(r"\bunittest\b|\bTestCase\b")
_PYTHON_MANIFEST = r"^(pyproject\.toml|setup\.(py|cfg)|requirements[^/]*\.txt|manage\.py)$"
_OTHER_MANIFEST = r"^(go\.mod|Cargo\.toml|pom\.xml|build\.gradle(\.kts)?)$"

# This runs on the repo's own Python, which may be older than ours.
_MAIN = f"""
import json, os, sys, traceback, unittest

records, failed_in_part = [], set()


class Listing(unittest.TextTestResult):
    def note(self, test, status, error=None, case=None):
        case = case or test
        module, name = type(case).__module__, getattr(case, "_testMethodName", "")
        reason = "".join(traceback.format_exception_only(*error[:2])) if error else ""
        output = "".join(traceback.format_exception(*error)) if error else ""
        test_id, file = test.id(), getattr(sys.modules.get(module), "__file__", None) or ""
        if module == "unittest.loader":
            test_id, file = name, name.replace(".", "/") + ".py"
            status, reason = ("broken", reason.strip().splitlines()[-1]) if error else (status, "")
        elif not file.startswith(root) or module.startswith("unittest"):
            file = ""
        records.append(dict(id=test_id, status=status, name=name, file=file, reason=reason, output=output))

    def addSuccess(self, test):
        super().addSuccess(test)
        self.note(test, "passed")

    def addFailure(self, test, error):
        super().addFailure(test, error)
        self.note(test, "failed", error)

    def addError(self, test, error):
        super().addError(test, error)
        self.note(test, "failed", error)

    def addSubTest(self, test, subtest, error):
        super().addSubTest(test, subtest, error)
        self.note(subtest, "failed" if error else "passed", error, test)
        if error and test.id() not in failed_in_part:
            failed_in_part.add(test.id())
            self.note(test, "failed", error)

    def addUnexpectedSuccess(self, test):
        super().addUnexpectedSuccess(test)
        self.note(test, "failed")

    def addSkip(self, test, reason):
        super().addSkip(test, reason)
        self.note(test, "skipped")

    def addExpectedFailure(self, test, error):
        super().addExpectedFailure(test, error)
        self.note(test, "skipped")


class Listed(unittest.TextTestRunner):
    resultclass = Listing

    def run(self, suite):
        self.failfast = False
        result = super().run(suite)
        with open(listing, "w") as report:
            report.writelines(json.dumps(record) + "\\n" for record in [*records, None])
        return result


if __name__ == "__main__":
    listing = os.path.join(os.path.dirname(os.path.abspath(__file__)), "{LISTING}")
    root = sys.path[0] = os.getcwd()
    unittest.main(module=None, testRunner=Listed)
"""


def python_test_files(project: Project) -> list[str]:
    """A few scripts with tests do not make Python the language of a project that declares only another."""
    foreign = project.matching(_OTHER_MANIFEST) and not project.matching(_PYTHON_MANIFEST)
    return [] if foreign else project.matching(_TEST_FILE)


def _instrument(call: Call) -> list[str]:
    return [call.report("main.py"), *call.words[2:]]


def _declared(project: Project) -> str | None:
    packages = {posixpath.dirname(path) for path in project.matching(r"/__init__\.py$")}
    reached: defaultdict[str, list[str]] = defaultdict(list)
    for path in python_test_files(project):
        reached[_discovery(path, packages)].append(path)
    calls = sorted(call for call, files in reached.items() if any(map(_USES_UNITTEST.search, project.sample(files))))
    return "python3 manage.py test" if calls and "manage.py" in project.paths else "; ".join(calls) or None


def _discovery(path: str, packages: set[str]) -> str:
    """The call that finds this file. Discovery enters packages only, and takes one pattern."""
    root: str = posixpath.dirname(path)
    while root in packages:
        root = posixpath.dirname(root)
    start = f" -s {quote(root)}" if root else ""
    return f"python3 -m unittest discover{start}" + (
        "" if posixpath.basename(path).startswith("test") else " -p '*_test.py'"
    )


UNITTEST = Runner(
    program="-m unittest", instrument=_instrument, read=read_listing, declared=_declared, helpers={"main.py": _MAIN}
)
