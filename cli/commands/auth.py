"""`nh auth`. No command here shows a secret, or takes one as an argument, which other users could read."""

import sys
from typing import TYPE_CHECKING

import click

from ...adapters.home import Home
from ...adapters.lock import find_holder
from ...domain.failures import Trouble
from ..terminal import json_option, say, say_json, say_table, warn
from .add import BACKENDS

if TYPE_CHECKING:
    from ...adapters.models.routes import Route

_LONGEST_SECRET = 8_192


@click.group()
def auth() -> None:
    """Show or change which account pays."""


@auth.command()
@json_option
def status(as_json: bool) -> None:
    """Show the billing path in force, and which credentials are set. `nh doctor` tries them."""
    from ...adapters.config.credentials import Credentials
    from ...adapters.config.loading import load_settings
    from ...adapters.models.routes import key_names, route_of

    home = Home()
    credentials, route = Credentials(home), route_of(load_settings(home, warn))
    sources = credentials.sources()
    found = [
        {"billing": stamp, "name": name, "set_in": sources.get(name), "in_use": name == route.key_name}
        for name, stamp in key_names([*sources, route.key_name]).items()
    ]
    try:
        route.key(credentials)
        problem = None
    except Trouble as trouble:
        problem = str(trouble)
    if as_json:
        say_json({"billing": route.stamp, "profile": route.profile, "problem": problem, "credentials": found})
        return
    say(f"new runs are billed to {route.stamp}\n")
    rows = [("*" * bool(each["in_use"]), each["billing"], each["name"], each["set_in"] or "-") for each in found]
    say_table(("", "BILLING PATH", "CREDENTIAL", "SET IN"), rows)
    if problem:
        warn(problem)


@auth.command()
@click.argument("profile")
def use(profile: str) -> None:
    """Bill a subscription profile from now on."""
    from ...adapters.config.credentials import Credentials
    from ...adapters.config.loading import load_settings
    from ...adapters.config.writing import write_setting
    from ...adapters.models.routes import route_of, token_name

    home, name = Home(), token_name(profile)
    if Credentials(home).get(name) is None:
        raise Trouble(f"there is no {name}; add it with `nh auth set-token --profile {profile}`")
    write_setting(home, "llm.auth_profile", profile)
    route = route_of(load_settings(home, warn))
    say(f"the profile is now {profile}{'; restart nh for it to take effect' if find_holder(home) else ''}")
    if route.key_name != name:
        warn(f"runs are still billed to {route.stamp}; a profile needs the claude backend in subscription mode")


@auth.command("set-token")
@click.option("--profile", help="Store a subscription's token under this profile.")
@click.option("--backend", type=click.Choice(BACKENDS, case_sensitive=False), help="Default: worker.backend.")
def set_token(profile: str | None, backend: str | None) -> None:
    """Store a token or key in .env. It is asked for, or read from stdin."""
    from ...adapters.config.loading import load_settings
    from ...adapters.models.routes import route_of, subscription_route
    from ...domain.tickets import WorkerBackend

    if profile and backend not in (None, "claude"):
        raise click.UsageError("Only the claude backend has profiles.")
    home = Home()
    settings = load_settings(home, warn)
    chosen = WorkerBackend(backend) if backend else None
    route = subscription_route(settings.llm, profile) if profile else route_of(settings, chosen)
    store_secret(home, route, ask_secret(route))


def ask_secret(route: "Route") -> str:
    if not sys.stdin.isatty():
        return sys.stdin.buffer.read(_LONGEST_SECRET).decode("utf-8-sig", errors="replace").strip()
    hint = ", from `claude setup-token`" if route.profile else ""
    return click.prompt(f"{route.key_name}{hint} (not shown)", hide_input=True, default="", show_default=False).strip()


def store_secret(home: Home, route: "Route", secret: str) -> None:
    from ...adapters.config.writing import write_secret

    route.refuse_wrong_kind(secret)
    write_secret(home, route.key_name, secret)
    say(f"{route.key_name} is stored in {home.env}")
