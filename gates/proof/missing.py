"""Tells a test that met the bug from one that only asked for something the change adds."""

import posixpath
import re

import pygit2
from attrs import frozen

from ..suite.edits import Edits

_ERROR = r"(?:\w+\.)*(?P<type>\w*(?:Error|Exception))\b(?: \[\w+\])?:? ?(?P<message>.*)"
_RAISED = re.compile(rf'(?:failed on \w+ with ")?{_ERROR}')
_PRINTED = re.compile(rf"^(?:E +| *){_ERROR}", re.MULTILINE)
_ALWAYS_A_NAME = re.compile(
    r"(Import|ModuleNotFound|Name|Reference)Error|(NoSuch(Method|Field)|ClassNotFound|NoClassDefFound)\w+"
)
# A built-in that lacks an attribute is a wrong answer, not a name still to be written.
_BUILT_IN = re.compile(r"'(NoneType|bool|int|float|str|bytes|list|tuple|dict|set)' object")
# JavaScript has no types of error for these. It gives them as `Error`, or as `TypeError` like any wrong value.
_NO_MODULE = re.compile(r"(Error( \[\w+\])?: )?Cannot find (module|package)|SyntaxError: The requested module")
_NOT_USABLE = re.compile(r"(\w+)\)? is not (?:a function|a constructor|iterable)")
_OF_UNDEFINED = re.compile(r"of undefined \((?:read|sett)ing '(\w+)'\)|^Cannot destructure .* of '[\w.]*?(\w+)'")
_IN_A_MOCK_LIBRARY = re.compile(r"\s+at .*(node_modules/\S*(jest-mock|spy|sinon)|node:internal/test_runner/mock)")
_DID_NOT_COMPILE = re.compile(
    r"\bSyntaxError\b|\[build failed\]|could not compile|COMPILATION ERROR|Compilation failed|cannot find symbol"
    r"|undefined reference|implicit declaration|was not declared|command not found|uninitialized constant"
    r"|error TS\d+|No module named"
)
_MISSING_FILE = re.compile(r"FileNotFound|NoSuchFile|ENOENT|no such file", re.IGNORECASE)
_FRAME = re.compile(r"([^\s\"'(]{1,400}\.\w{1,6})(?:\", line |:)\d+(?:[:,] in (\w+)\n(.*))?")


@frozen(kw_only=True)
class Gaps:
    """What the base lacks."""

    product: frozenset[str] = frozenset()
    """The base's files, other than its tests."""
    added_files: frozenset[str] = frozenset()
    added_names: frozenset[str] = frozenset()
    """The words on the lines that the change adds to its source."""
    nearby_names: frozenset[str] = frozenset()
    """Every word of the source files that it changes."""
    tests: str = ""
    """The text of its test files."""

    def explain(self, reason: str, output: str) -> bool:
        """Whether a test failed only for lack of something that the change adds."""
        return self._explain(reason, _RAISED.match(reason), output)

    def explain_exit(self, output: str) -> bool:
        """For a command that reports no tests, whose whole output is all there is to go by."""
        errors = (self._explain(error[0].strip(), error, output) for error in _PRINTED.finditer(output))
        return bool(_DID_NOT_COMPILE.search(output)) or self._explain(output, None, output) or any(errors)

    def _explain(self, reason: str, error: re.Match[str] | None, output: str) -> bool:
        if _MISSING_FILE.search(reason) and any(posixpath.basename(path) in reason for path in self.added_files):
            return True
        kind, message = error.group("type", "message") if error else ("", "")
        if kind == "TypeError" and self._passes_a_new_keyword(message):
            return True
        # Raised inside the product, the same error is the product's own bug: a typo, say.
        if self._raised_in_product(output):
            return False
        if _ALWAYS_A_NAME.fullmatch(kind) or _NO_MODULE.match(reason):
            return True
        if kind == "AttributeError":
            lacking = re.findall(r"\w+", message.partition(". Did you mean")[0])[-1:]
            is_new = message.startswith("module ") or not self.added_names.isdisjoint(lacking)
            return is_new and not _BUILT_IN.match(message)
        if kind == "TypeError" and (self._does_not_fit(message) or self._reads_a_new_export(message)):
            return True
        if kind in ("Error", "TypeError") and _IN_A_MOCK_LIBRARY.match(output[max(output.find("\n    at "), 0) :]):
            return True
        # An assertion that something throws quotes the error that it got instead.
        return any(said[1] in self.added_names and said[0] not in self.tests for said in _NOT_USABLE.finditer(reason))

    def _passes_a_new_keyword(self, message: str) -> bool:
        """However many of the product's own calls hand it on."""
        keyword = re.match(r"\S+\(\) got an unexpected keyword argument '(\w+)'", message)
        return bool(keyword and keyword[1] in self.added_names and re.search(rf"[(,]\s*{keyword[1]}\s*=", self.tests))

    def _does_not_fit(self, message: str) -> bool:
        """Python starts with the function's name when a call does not fit its parameters."""
        called = re.match(r"(\S+)\(\) (got|takes|missing) ", message)
        return bool(called) and not self.nearby_names.isdisjoint(called[1].split("."))

    def _reads_a_new_export(self, message: str) -> bool:
        """The error names the property that was wanted. Only the test says what was undefined."""
        if not (said := _OF_UNDEFINED.search(message)):
            return False
        owners = [said[2]] if said[2] else re.findall(rf"\b(\w+)\s*(?:\.{said[1]}\b|\[['\"]?{said[1]}\b)", self.tests)
        for owner in set(owners):
            local = re.search(rf"\b{owner} *= *(?:await )?(?:require\(.*?\))?[\w.]*?(\w+)\b(?![.\w])(\(?)", self.tests)
            if (local[1] in self.added_names and not local[2]) if local else owner in self.added_names:
                return True
        return False

    def _raised_in_product(self, output: str) -> bool:
        frames = {
            path.removeprefix("./")
            for path, function, line in _FRAME.findall(output)
            # These only pass a look-up or a call along.
            if function not in ("__getattr__", "__getattribute__") and not re.search(r"[(,] *\*\w", line)
        }
        return any(frame in self.product or any(p.endswith(f"/{frame}") for p in self.product) for frame in frames)


def gaps_of(edits: Edits) -> Gaps:
    """This reads every changed file, so call it from a thread."""
    change, sources = edits.change, edits.sources
    patches = (pygit2.Patch.create_from(source.before.code, source.after.code, context_lines=0) for source in sources)
    added = (line.raw_content for patch in patches for hunk in patch.hunks for line in hunk.lines if line.origin == "+")
    tests = b"\n".join(change.history.read(change.head, path) or b"" for path in edits.test_paths)
    return Gaps(
        product=frozenset(path for path in edits.layout.base_paths if not edits.layout.is_test(path)),
        added_files=frozenset(source.file.path for source in sources if source.file.before != source.file.path),
        added_names=_words(b"\n".join(added)),
        nearby_names=_words(b"\n".join(source.after.code for source in sources)),
        tests=tests.decode(errors="replace"),
    )


def _words(code: bytes) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", code.decode(errors="replace")))
