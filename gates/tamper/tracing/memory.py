"""What the names in a test stand for, at one point of a trace."""

from collections.abc import Generator, Mapping
from contextlib import contextmanager

from attrs import Factory, define, frozen

from ...syntax.terms import NOTHING, NULL, Form, Term, block, branch, declare, name, operation, string

_MAYBE = name("maybe")
_SELVES = ("self", "this", "cls")


@frozen
class Shared:
    """A definition in another changed test file."""

    module: str
    value: Term


def key_of(target: Term) -> str | None:
    """The key that a variable is kept under, or that of a member of one."""
    if target.form is Form.NAME:
        return target.text
    if target.form is Form.MEMBER and target.parts[0].form is Form.NAME:
        owner = target.parts[0].text
        return f"{'self' if owner in _SELVES else owner}.{target.text}"
    return None


@define
class Memory:
    """A call's frame goes on top of its caller's. That is looser than any of the languages, and enough for tests."""

    shared: Mapping[str, Shared]
    frames: list[dict[str, Term]] = Factory(lambda: [{}])
    imports: dict[str, str] = Factory(dict[str, str])
    doubles: frozenset[str] = frozenset()
    touched: frozenset[str] = frozenset()
    """Variables that other code may have changed, so that what was written into them no longer counts."""
    _journals: list[dict[str, Term]] = Factory(list[dict[str, Term]])

    def copy(self) -> "Memory":
        return Memory(self.shared, [dict(self.frames[0])], dict(self.imports), self.doubles, self.touched)

    def recall(self, key: str) -> Term | None:
        for frame in reversed(self.frames):
            if key in frame:
                return None if frame[key] == NOTHING else frame[key]
        owner, _, own = key.rpartition(".")
        if (shared := self.shared.get(key)) and shared.module in self.imports.get(key.partition("/")[0], shared.module):
            return shared.value
        if owner and (shared := self.shared.get(own)) and shared.module in self.imports.get(owner, owner):
            return shared.value
        return None

    def by_word(self) -> dict[str, list[tuple[str, Term]]]:
        """All that is known, under the word by which code would come to it."""
        shared = ((key, each.value) for key, each in self.shared.items())
        imports = ((key, string(source)) for key, source in self.imports.items())
        words: dict[str, list[tuple[str, Term]]] = {}
        for key, value in (*shared, *imports, *self.frames[0].items()):
            word = key.removeprefix("fixture ").rpartition(".")[2].partition("/")[0]
            words.setdefault(word, []).append((key, value))
        return words

    def knows(self, key: str) -> bool:
        return any(key in frame for frame in self.frames)

    def declare(self, key: str, value: Term) -> None:
        self._store(self.frames[0 if key.startswith("self.") else -1], key, value)
        if value.form is Form.FUNCTION:
            self.frames[-1][f"{key}/{len(value.parts[0].parts)}"] = value

    def assign(self, key: str, value: Term) -> None:
        self._store(next((frame for frame in reversed(self.frames) if key in frame), self.frames[0]), key, value)

    def closure(self, value: Term) -> Term:
        """A function that outlives the top frame takes that frame's variables with it."""
        if value.form is not Form.FUNCTION:
            return value
        kept = (declare(name(key), operation("quoted", each)) for key, each in self.frames[-1].items())
        return value.having([value.parts[0], block(*kept, value.parts[1]), value.parts[2]])

    @contextmanager
    def frame(self) -> Generator[None]:
        self.frames.append({})
        yield
        self.frames.pop()

    @contextmanager
    def unsure(self, condition: Term = _MAYBE) -> Generator[None]:
        """Around code that may run once, often or never. Afterwards a variable that it set could hold either value."""
        self._journals.append({})
        yield
        for key, earlier in self._journals.pop().items():
            frame = next((frame for frame in reversed(self.frames) if key in frame), None)
            if frame is not None and frame[key] != earlier:
                later, frame[key] = frame[key], earlier
                self._store(frame, key, later if earlier in (NOTHING, NULL) else branch(condition, later, earlier))

    def _store(self, frame: dict[str, Term], key: str, value: Term) -> None:
        if self._journals and key in frame:
            self._journals[-1].setdefault(key, frame[key])
        if key in self.touched:
            self.touched -= {key}
        frame[key] = value
