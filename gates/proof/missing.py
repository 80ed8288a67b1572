"""Tells a test that met the bug from one that only asked for something the change adds."""

import posixpath
import re
from collections.abc import Iterable

from attrs import frozen

_BUILT_IN = "NoneType|bool|int|float|str|bytes|list|tuple|dict|set"
_MISSING_NAME = re.compile(
    "|".join(
        (
            # Python. A built-in that lacks an attribute is a wrong answer, not a name still to be written.
            r"\b(ImportError|ModuleNotFoundError|NameError)\b|No module named",
            rf"AttributeError: (?!'({_BUILT_IN})' object).*(no attribute|not have the attribute)",
            r"TypeError: .*(unexpected keyword argument|positional arguments? but|takes no arguments)",
            r"TypeError: .*missing \d+ required",
            # JavaScript and TypeScript
            r"\bReferenceError\b|is not a (function|constructor)|Cannot find (module|package)",
            r"does not provide an export named|does not exist (on|in) |error TS\d+",
            # Java, by reflection
            r"\b(NoSuch(Method|Field)|ClassNotFound|NoClassDefFound)(Error|Exception)\b",
        )
    )
)
_DID_NOT_COMPILE = re.compile(
    r"\bSyntaxError\b|\[build failed\]|could not compile|COMPILATION ERROR|Compilation failed|cannot find symbol"
    r"|undefined reference|implicit declaration|was not declared|command not found|uninitialized constant"
)
_MISSING_FILE = re.compile(r"FileNotFound|NoSuchFile|ENOENT|no such file", re.IGNORECASE)
_FRAME = re.compile(r"([^\s\"'(]{1,400}\.\w{1,6})(?:\", line |:)\d+(?:[:,] in (\w+))?")


@frozen
class Gaps:
    """What the base lacks."""

    product: frozenset[str]
    """The base's files, other than its tests."""
    added: frozenset[str]
    """The files that the change adds, other than its tests."""

    def explain(self, reason: str, output: str) -> bool:
        if _MISSING_FILE.search(reason) and any(posixpath.basename(path) in reason for path in self.added):
            return True
        # Raised inside the product, the same error is the product's own bug: a typo, say.
        return bool(_MISSING_NAME.search(reason)) and not any(map(self._is_product, _frames(output)))

    def explain_exit(self, output: str) -> bool:
        """For a command that reports no tests, whose whole output is all there is to go by."""
        return bool(_DID_NOT_COMPILE.search(output)) or self.explain(output, output)

    def _is_product(self, frame: str) -> bool:
        return frame in self.product or any(path.endswith(f"/{frame}") for path in self.product)


def _frames(output: str) -> Iterable[str]:
    # These only pass a call or a look-up along.
    relays = ("__getattr__", "__getattribute__", "wrapper", "wrapped", "inner")
    return {path.removeprefix("./") for path, function in _FRAME.findall(output) if function not in relays}
