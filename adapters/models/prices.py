"""List prices, from the data that genai-prices ships. It is never updated over the network."""

import math

from ...domain.spend import MICROS_PER_USD, Quote, Usage
from .routes import Route


def cost(model: str, usage: Usage) -> int | None:
    """In micro-dollars, rounded up. None for a model with no known price, which must never count as free."""
    # Slow to load, so it is kept out of start-up; the first caller is in a thread.
    import genai_prices

    counted = genai_prices.Usage(
        # Here input includes the cached tokens.
        input_tokens=usage.input + usage.cache_read + usage.cache_write,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
        output_tokens=usage.output,
    )
    try:
        return math.ceil(genai_prices.calc_price(counted, model).total_price * MICROS_PER_USD)
    except LookupError:
        return None


def charge(route: Route, model: str, usage: Usage) -> int | None:
    return cost(model, usage) if route.has_prices else None


def quote(route: Route, model: str, input_tokens: int, max_tokens: int) -> Quote:
    # Writing to the cache is the dearest way to be read, and the size of the input can raise the price of output.
    dearest = Usage(cache_write=input_tokens)
    input_micros = charge(route, model, dearest)
    with_a_million_out = charge(route, model, dearest + Usage(output=1_000_000))
    return Quote(
        model=model,
        input_tokens=input_tokens,
        max_tokens=max_tokens,
        input_micros=input_micros,
        output_micros_per_million=(with_a_million_out or 0) - (input_micros or 0),
        billing=route.stamp,
    )
