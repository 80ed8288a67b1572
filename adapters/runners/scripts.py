"""Finds the programs that a shell script calls, so that a call can be replaced and the rest left as written."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

# Programs that run one of their arguments.
_LAUNCHER = re.compile(
    r"python[\d.]*|pypy3?|uvx?|poetry|pipenv|pdm|hatch|rye|pixi|coverage|npx|pnpm|yarn|bunx|node|nyc|c8"
    r"|cross-env|dotenv|env|exec|time|timeout|nice|xvfb-run|sh|bash"
)


def rewrite_calls(
    script: str, rewrite: Callable[[tuple[str, ...]], Sequence[str] | None], *, subshell: bool = False
) -> str:
    """`rewrite` gets the words of each simple command in order, and returns others, or None to keep them.

    With `subshell`, what it returns may be a whole script.
    """
    source = script.encode()

    def text(nodes: Iterable[Node]) -> tuple[str, ...]:
        return tuple(source[node.start_byte : node.end_byte].decode() for node in nodes)

    pieces: list[bytes] = []
    done = 0
    for command in _commands(Parser(Language(tree_sitter_bash.language())).parse(source).root_node):
        nodes = [*command.children_by_field_name("name"), *command.children_by_field_name("argument")]
        words = rewrite(text(nodes)) if nodes else None
        if words is None:
            continue
        start, replacement = nodes[0].start_byte, " ".join(words)
        if subshell:
            variables = text(child for child in command.children if child.type == "variable_assignment")
            start = command.start_byte
            replacement = "\n".join(["(", *(f"export {variable}" for variable in variables), replacement, ")"])
        pieces += [source[done:start], replacement.encode()]
        done = nodes[-1].end_byte
    return b"".join([*pieces, source[done:]]).decode()


def find_program(words: Sequence[str], program: str) -> int | None:
    """The index of the word where a match for `program` starts, if the command runs it."""
    launches = _LAUNCHER.fullmatch(posixpath.basename(words[0])) and not {"install", "add"} & set(words)
    for index in range(len(words) if launches else 1):
        call = " ".join([posixpath.basename(words[index]), *words[index + 1 :]])
        if re.match(rf"(?:{program})(?: |$)", call) and words[index - 1 : index] != ("--with",):
            return index
    return None


def _commands(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        if node.type == "command":
            yield node
        else:
            pending += reversed(node.children)
