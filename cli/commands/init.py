"""`nh init`. It adds what is missing and changes nothing that is there, so it is safe to run again."""

import sys

import click

from ...adapters.home import Home
from ...domain.failures import Trouble
from ..terminal import say, warn
from .add import BACKENDS
from .auth import ask_secret, store_secret

_AUTH_MODES = ("subscription", "api_key")
_QUESTIONS = {
    "worker.backend": ("Which backend does the work?", BACKENDS),
    "llm.auth_mode": ("Do you pay for Claude by subscription, or with an API key?", _AUTH_MODES),
    "llm.local_base_url": ("The URL of your Messages-compatible server", None),
    "llm.local_model": ("The model's name on that server", None),
}
_NEEDED = {"claude": ("llm.auth_mode",), "codex": (), "local": ("llm.local_base_url", "llm.local_model")}


@click.command()
@click.option("--backend", type=click.Choice(BACKENDS, case_sensitive=False))
@click.option("--auth-mode", type=click.Choice(_AUTH_MODES, case_sensitive=False), help="For the claude backend.")
@click.option("--local-base-url", metavar="URL", help="For the local backend.")
@click.option("--local-model", metavar="NAME", help="For the local backend.")
@click.option("--token-stdin", is_flag=True, help="Read the token or key from stdin.")
@click.option("--non-interactive", is_flag=True, help="Ask nothing. Implied when stdin is not a terminal.")
def init(backend: str | None, token_stdin: bool, non_interactive: bool, **llm: str | None) -> None:
    """Choose a backend and store its credential. Nothing that is already set is changed."""
    from ...adapters.config.writing import write_setting

    home, asks = Home(), sys.stdin.isatty() and not non_interactive
    backend = backend or ("local" if llm["local_base_url"] or llm["local_model"] else llm["auth_mode"] and "claude")
    flags = {"worker.backend": backend, **{f"llm.{name}": value for name, value in llm.items()}}
    for key, value in _settings_to_add(home, flags, asks=asks).items():
        write_setting(home, key, value)
        say(f"{key} is set to {value} in {home.config}")
    _add_credential(home, reads=asks or token_stdin)
    say('\nNext, in your repository: `nh doctor` tries it all, and `nh task add "what should change"` starts work.')


def _settings_to_add(home: Home, flags: dict[str, str | None], *, asks: bool) -> dict[str, str]:
    from ...adapters.config.loading import is_web_address, load_settings, settings_by_name
    from ...adapters.config.writing import is_written

    now = settings_by_name(load_settings(home, warn))
    written = {key: str(now[key]) for key in flags if is_written(home, key)}
    chosen = {key: value.strip() for key, value in flags.items() if value}
    for key in sorted(chosen.keys() & written.keys()):
        if chosen[key] != written[key]:
            raise Trouble(f"{key} is already {written[key]}, and init never overwrites; use `nh config edit`")

    def choose(key: str) -> str:
        question, choices = _QUESTIONS[key]
        value = written.get(key) or chosen.get(key)
        if not value and asks:
            kind = click.Choice(choices, case_sensitive=False) if choices else str
            value = str(click.prompt(question, type=kind, default=now[key])).strip()
        if not (value or now[key]):
            raise click.UsageError(f"The local backend needs --{key.partition('.')[2].replace('_', '-')}.")
        # A default that nobody chose is not written, or a later flag could not set it.
        if value:
            chosen[key] = value
        return value or str(now[key])

    for key in _NEEDED[choose("worker.backend")]:
        choose(key)
    if (url := chosen.get("llm.local_base_url")) and not is_web_address(url):
        raise Trouble(f"{url!r} is not a URL; give one that starts with http:// or https://")
    return {key: value for key, value in chosen.items() if key not in written}


def _add_credential(home: Home, *, reads: bool) -> None:
    from ...adapters.config.credentials import Credentials
    from ...adapters.config.loading import load_settings
    from ...adapters.models.routes import route_of

    route, credentials = route_of(load_settings(home, lambda _: None)), Credentials(home)
    if source := credentials.sources().get(route.key_name):
        say(f"{route.key_name} is already set in {source}, and is kept; `nh auth set-token` replaces it")
    elif reads and (secret := ask_secret(route)):
        store_secret(home, route, secret)
    try:
        route.key(credentials)
    except Trouble as missing:
        warn(str(missing))
