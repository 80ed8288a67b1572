"""One paid model call: fit the context, reserve the worst case, call, write the reply down, settle."""

import secrets

import trio
from attrs import define

from ...domain.failures import Cause, Trouble
from ...domain.messages import CallEnded, NextTurn, Shrunk
from ...domain.spend import FIRST_MAX_TOKENS, Quote, Role, Usage
from ..config.settings import Llm
from ..conversion import structure, unstructure
from ..models import prices
from ..models.model import Block, CallFailed, ContextTooLong, Model, Reply, Request
from ..models.routes import Route
from ..redaction import Redactor
from .briefs import section
from .context import Context, Shrink, context_of, last_turn, shrink, size_of
from .overseer import Overseer
from .roles import system_prompt, tool_definition
from .transcript import Entry, Transcript

MOST_MAX_TOKENS = 64_000

CUT = "max_tokens"
_WHOLE = ("tool_use", "end_turn", "stop_sequence", "pause_turn")
"""After any other stop reason a tool call may be half written, so none is kept."""
_SHRINKS = {
    Shrink.CLEAR: "old tool output was cleared",
    Shrink.SUMMARISE: "old turns were replaced by a digest",
    Shrink.BARE: "only the ticket and a digest were kept",
}


@define
class Caller:
    model: Model
    route: Route
    llm: Llm
    overseer: Overseer
    redact: Redactor
    role: Role
    offered: tuple[str, ...]
    transcript: Transcript

    async def call(self) -> None:
        """Append the model's next reply to the transcript."""
        await self._keep_within_budget()
        harder = iter(Shrink)
        while True:
            try:
                return await self._call_once()
            except ContextTooLong as refusal:
                # Each refusal takes the next way that makes it smaller, so this ends.
                for how in harder:
                    if await self._shrink(how):
                        break
                else:
                    raise Trouble(
                        f"the context is too long even with only the ticket left; shorten the ticket, "
                        f"or use a model with a larger context ({refusal})",
                        Cause.UNKNOWN,
                    ) from refusal

    async def settle_last_reply(self) -> None:
        """Safe to repeat. After a crash, this saves a finished call from being charged at its worst case."""
        for reply in last_turn(self.transcript.entries)[:1]:
            usage = structure(reply["usage"], Usage)
            await self.overseer.report(CallEnded(call=reply["call"], usage=usage, micros=reply["micros"]))

    async def _call_once(self) -> None:
        name, call = self.route.model_of(self.role), secrets.token_hex(8)
        context, quote, max_tokens = await self._reserve(name, call)
        system, messages = system_prompt(self.role), context.messages
        try:
            reply = await self.model.reply(
                Request(model=name, system=system, tools=self._tools(), messages=messages, max_tokens=max_tokens)
            )
        except CallFailed as failure:
            if failure.limited:
                self.overseer.provider_busy(failure.wait_s or 1, quota=failure.cause is Cause.QUOTA)
            usage = failure.usage or (None if failure.billed else Usage())
            micros = self._micros(usage) if usage else 0
            answered = failure.usage is not None and not failure.billed
            await self.overseer.report(CallEnded(call=call, usage=usage, micros=micros, answered=answered))
            raise
        # A server that reports no usage has still done the work.
        usage = reply.usage if reply.usage.total else Usage(input=quote.input_tokens, output=size_of(reply.content))
        await self.transcript.append(_reply_entry(call, reply, usage, self._micros(usage)))
        await self.settle_last_reply()
        if reply.stop_reason == "model_context_window_exceeded":
            await self.transcript.append({"type": "said", "text": "Your reply was cut off by the context's limit."})
            raise ContextTooLong("the reply ran out of context", Cause.UNKNOWN)

    async def _reserve(self, model: str, call: str) -> tuple[Context, Quote, int]:
        while True:
            heard = await self._pass_on_guidance()
            context = await trio.to_thread.run_sync(self._context)
            sizes = (context.most_tokens, self._wanted_max_tokens())
            quote = await trio.to_thread.run_sync(prices.quote, self.route, model, *sizes)
            if max_tokens := await self.overseer.reserve(NextTurn(call=call, quote=quote, heard=heard)):
                return context, quote, max_tokens

    async def _pass_on_guidance(self) -> int:
        guidance = self.overseer.guidance()
        heard = max(entry.get("heard", 0) for entry in self.transcript.entries)
        if news := "\n\n".join(map(str, guidance[heard:])):
            text = f"The user has just added this to the ticket. Follow it.\n{section('user_said_since', news)}"
            await self.transcript.append({"type": "said", "text": self.redact(text), "heard": len(guidance)})
        return len(guidance)

    async def _keep_within_budget(self) -> None:
        """Shrink far below the budget, so that it is rare and the cache is seldom lost."""
        budget = self.llm.context_tokens
        if self._context().likely_tokens > budget:
            await self._shrink(Shrink.CLEAR)
            if self._context().likely_tokens > budget * 2 // 3:
                await self._shrink(Shrink.SUMMARISE)

    async def _shrink(self, how: Shrink) -> bool:
        """False, with nothing changed, when this way would save nothing."""
        entries = self.transcript.entries
        entry = shrink(entries, how, self.llm.context_tokens // 5)
        if size_of(context_of([*entries, entry], 0).messages) >= size_of(context_of(entries, 0).messages):
            return False
        await self.transcript.append(entry)
        await self.overseer.report(Shrunk(_SHRINKS[how]))
        return True

    def _micros(self, usage: Usage) -> int:
        return prices.charge(self.route, self.route.model_of(self.role), usage) or 0

    def _context(self) -> Context:
        return context_of(self.transcript.entries, size_of([system_prompt(self.role), self._tools()]))

    def _tools(self) -> list[Block]:
        return [*map(tool_definition, self.offered)]

    def _wanted_max_tokens(self) -> int:
        cuts = sum(entry.get("stop_reason") == CUT for entry in self.transcript.entries)
        return min(FIRST_MAX_TOKENS << cuts, MOST_MAX_TOKENS)


def _reply_entry(call: str, reply: Reply, usage: Usage, micros: int) -> Entry:
    kept = ("text", "tool_use", "thinking", "redacted_thinking") if reply.stop_reason in _WHOLE else ()
    kept = ("text",) if reply.stop_reason == CUT else kept
    # The API refuses its own empty text blocks when they are sent back, and a turn that is only thinking.
    content = [block for block in reply.content if block["type"] in kept and block.get("text", "-").strip()]
    content = content if any("thinking" not in block["type"] for block in content) else []
    entry = {"type": "reply", "call": call, "stop_reason": reply.stop_reason, "content": content}
    return {**entry, "usage": unstructure(usage), "micros": micros}
