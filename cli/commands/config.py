"""`nh config`."""

import click

from ...adapters.home import Home
from ...domain.failures import Trouble
from ..terminal import json_option, say, say_json, warn


@click.group()
def config() -> None:
    """Show or edit the settings."""


@config.command()
@click.option("--key", help="One setting or section, such as llm.base_url.")
@json_option
def show(key: str | None, as_json: bool) -> None:
    """Show the settings in force, defaults included."""
    import difflib

    import yaml

    from ...adapters.config.loading import load_settings, settings_by_name

    settings = settings_by_name(load_settings(Home(), warn))
    name = (key or "").strip().lower()
    if name not in settings:
        raise Trouble(f"{key} is not a setting; the nearest is {difflib.get_close_matches(name, settings, 1, 0)[0]}")
    value = settings[name]
    if as_json:
        say_json(value)
    else:
        say(value if isinstance(value, str) else yaml.safe_dump(value, sort_keys=False).removesuffix("...\n").rstrip())


@config.command()
def edit() -> None:
    """Open config.yaml in your editor, then check it."""
    from ...adapters.config.loading import load_settings
    from ...adapters.config.writing import HEADING
    from ...adapters.lock import find_holder

    home = Home()
    home.create()
    if not home.config.exists():
        home.config.write_text(HEADING)
    click.edit(filename=str(home.config))
    load_settings(home, warn)
    say("saved; restart nh for it to take effect" if find_holder(home) else "saved")


@config.command()
@json_option
def path(as_json: bool) -> None:
    """Print where config.yaml is."""
    (say_json if as_json else say)(str(Home().config))
