"""Tells a model at once why it cannot publish or merge. The sandbox is what stops it; this only saves it the turns."""

import re

_SUSPECT = re.compile(r"\b(push|merge|approve)\b")
_BANNED = re.compile(r"(\S*/)?(git( -[Cc] \S+| --?\S+)* push|gh pr merge|glab mr merge|nh approve)( |$)")


def why_refused(command: str) -> str | None:
    if not _SUSPECT.search(command):
        return None
    # Parsed, so that the same words in a string or a here-document are left alone.
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    pending = [Parser(Language(tree_sitter_bash.language())).parse(command.encode()).root_node]
    while pending:
        node = pending.pop()
        pending += node.children
        if node.type == "command":
            words = (child.text or b"" for child in node.children if child.type != "variable_assignment")
            if _BANNED.match(b" ".join(words).decode(errors="replace")[:500]):
                return (
                    "You cannot push, merge or approve. Call `finish`, and your work is checked and delivered for you."
                )
    return None
