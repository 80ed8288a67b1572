"""Each role's prompt and tools."""

import functools
import tomllib
from pathlib import Path
from typing import Any

from ...domain.spend import Role
from ..models.model import Block

_PROMPTS = Path(__file__).with_name("prompts")

TOOLS = {
    Role.PLANNER: ("read", "bash", "blocked", "submit_plan"),
    Role.CODER: ("read", "bash", "write", "edit", "blocked", "finish"),
    Role.INVESTIGATOR: ("read", "bash", "blocked", "finish"),
    Role.REVIEWER: ("read", "bash", "submit_review"),
}
"""The last of each closes the role's run."""


@functools.cache
def system_prompt(role: Role) -> str:
    return (_PROMPTS / f"{role}.md").read_text(encoding="utf-8").strip()


def tool_definition(name: str) -> Block:
    schema = {**_schemas()[name]}
    return {"name": name, "description": schema.pop("description"), "input_schema": {"type": "object", **schema}}


@functools.cache
def _schemas() -> dict[str, Any]:
    return tomllib.loads((_PROMPTS / "tools.toml").read_text(encoding="utf-8"))
