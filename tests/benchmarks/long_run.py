"""A coder that reads 4,500 tokens a turn for 40 turns."""

import itertools

from benchmarks.rows import Row
from support.messages_server import EDIT, FINISH, WRITE_TEST, call
from support.repos import commit


def forty_turns(world):
    commit(
        world.repo, {"notes.txt": "".join(f"Line {n} of a long file that is read in parts.\n" for n in range(15_000))}
    )
    for name, budget in (("without clearing", 1_000_000), ("default budget", None), ("40,000-token budget", 40_000)):
        world.configure(llm={"context_tokens": budget})
        world.model.requests.clear()
        reads = [call("read", path="notes.txt", offset=turn * 340 + 1, limit=340) for turn in range(37)]
        world.model.script(coder=[*reads, WRITE_TEST, EDIT, FINISH])
        task = world.add()
        prompts = [request.prompt for request in world.model.of("coder")]
        rewrites = sum(not later.startswith(earlier) for earlier, later in itertools.pairwise(prompts))
        yield Row(f"{len(prompts)} turns, {name}: cost", task["cost_usd"], "USD")
        yield Row("  largest request", max(map(len, prompts)) // 4, "tokens")
        yield Row("  requests that do not extend the one before", rewrites, "")
