"""Notices a server that drops part of a long prompt and answers as if it had read it all."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import trio
from attrs import frozen

from ...domain.failures import Cause
from .model import CallFailed, Model, Reply, Request

_MOST_CHARACTERS_PER_TOKEN = 6
_UNSPACED = re.compile("[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]+")
"""Chinese, Japanese and Korean, where a token seldom holds more than two characters."""


@frozen
class WholePrompts:
    server: Model

    async def reply(self, request: Request) -> Reply:
        reply = await self.server.reply(request)
        read = reply.usage.total - reply.usage.output
        fewest = await trio.to_thread.run_sync(_fewest_tokens, request)
        if 0 < read < fewest:
            raise CallFailed(
                f"the local server read only {read:,} tokens of a prompt that has at least {fewest:,}, so the model "
                "did not see all of it; raise the server's context (OLLAMA_CONTEXT_LENGTH or num_ctx in Ollama, "
                "--ctx-size in llama.cpp), and keep llm.context_tokens below that",
                Cause.ACCESS,
                usage=reply.usage,
            )
        return reply


def _fewest_tokens(request: Request) -> int:
    """Low for any tokenizer: no more than a token a word, and fewer where the words are short."""
    blocks = (block for message in request.messages for block in message["content"] if "thinking" not in block["type"])
    said = (_strings(block.get("text") or block.get("content") or block.get("input")) for block in blocks)
    texts = [request.system, *chain.from_iterable(said)]
    words = sum(1 for text in texts for _ in re.finditer(r"\w+", text))
    unspaced = sum(len(run) for text in texts for run in _UNSPACED.findall(text))
    return max(min(words, sum(map(len, texts)) // _MOST_CHARACTERS_PER_TOKEN), unspaced * 2 // 5)


def _strings(value: Any) -> Iterator[str]:
    values: Any = value.values() if type(value) is dict else [value]  # pyright: ignore[reportUnknownVariableType]
    return (each for each in values if isinstance(each, str))
