"""Names that the change takes out of the product. A test of one of those cannot stay."""

import re
from functools import cached_property

from attrs import frozen

from ..syntax.languages import language_of
from .paths import is_test_path
from .sources import Sources

_DEFINITION = re.compile(
    r"^.{0,80}?\b(?:def|class|function|func(?: \([^)\n]*\))?|fn|struct|enum|trait|interface|type)[ *]+(\w+).*"
    r"|^(?:export |pub )?(?:(?:const|let|var|static) |exports\.|\w+\.(?:prototype\.)?)?(\w+)(?:: [^=\n]+)? = .*"
    r"|^[ \t]*(?:public|protected|static|async|pub) [^=(\n]{0,120}?\b(\w+) ?[(:;=].*"
    r"|^[ \t]{2,4}(?:[\w<>\[\]]+ )?(\w+)\([^)\n]*\)(?:: [^{\n]+)? \{.*"
    r"|^[ \t]+(?:this|self)\.(\w+) = .*",
    re.MULTILINE,
)


_COMMENT = re.compile(r"^[ \t]*(//|# |/?\*[* ]).*", re.MULTILINE)


@frozen(slots=False)
class Retired:
    sources: Sources

    @cached_property
    def names(self) -> frozenset[str]:
        """Defined in a changed source file before, and now named in none, nor merely renamed."""
        before: dict[str, str] = {}
        after: dict[str, str] = {}
        remaining: set[str] = set()
        for file in self.sources.change.files:
            if language_of(file.path) and not is_test_path(file.path):
                old, new = (
                    (data or b"").decode(errors="replace")
                    for data in (self.sources.before(file.before), self.sources.after(file.after))
                )
                before |= _definitions(old)
                after |= _definitions(new)
                remaining.update(re.findall(r"\w+", _COMMENT.sub("", new)))
        renamed = {shape for title, shape in after.items() if title not in before and "(" in shape}
        return frozenset(title for title, shape in before.items() if title not in remaining and shape not in renamed)


def _definitions(source: str) -> dict[str, str]:
    """Each name, with its first line less the name."""
    found = ((match[match.lastindex or 0], match[0]) for match in _DEFINITION.finditer(source))
    return {title: line.replace(title, "").strip() for title, line in found}
