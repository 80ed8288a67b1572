import random
from datetime import timedelta

import pytest
import yaml

from nh.adapters.config.credentials import Credentials
from nh.adapters.config.loading import load_settings, settings_by_name
from nh.adapters.config.repo import read_repo_config
from nh.adapters.config.settings import Settings
from nh.adapters.home import Home
from nh.domain.failures import Trouble

CLEAN = "llm:\n  auth_mode: api_key\n  primary_model: 3.10\nsandbox:\n  mode: off\nbounds:\n  max_attempts: 010\n"


@pytest.fixture
def load(tmp_path):
    def read(content, warn=pytest.fail):
        (tmp_path / "config.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_settings(Home(tmp_path), warn)

    return read


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.upper(),
        CLEAN.replace("api_key", "'api-key'").replace("010", '"10"'),
        "llm: {auth_mode: api_key}\nsandbox.mode: off\nllm: {primary_model: 3.10}\nbounds: {<<: {max_attempts: 10}}",
    ],
)
def test_a_file_means_the_same_however_it_is_saved(load, saved):
    settings = load(saved)

    assert (settings.llm.auth_mode, settings.llm.primary_model) == ("api_key", "3.10")
    assert (settings.sandbox.mode, settings.bounds.max_attempts, settings.bounds.lifetime_attempts) == ("off", 10, 9)


def test_what_config_show_prints_loads_as_the_same_settings(load):
    assert load(yaml.safe_dump(settings_by_name(Settings())[""])) == load("# nothing\n") == load("llm:\n") == Settings()


@pytest.mark.parametrize("typed", ["[.env, *.key]", ".env, *.key", "\n  - .env\n  - *.key\n---\n", "['.env','*.key']"])
def test_a_list_is_the_same_however_it_is_typed(load, typed):
    assert load(f"safety:\n  forbidden_paths: {typed}").safety.forbidden_paths == (".env", "*.key")


def test_none_a_grouped_number_and_a_hint_with_a_colon_mean_what_they_say(load):
    settings = load("llm: {planner_model: None, base_url: ''}\nbounds:\n  lifetime_tokens: 500,000")
    hints = read_repo_config(b"playbook_hints:\n- Note: run make, first\n- Then, test").playbook_hints

    assert (settings.llm.planner_model, settings.llm.base_url, settings.bounds.lifetime_tokens) == (None, None, 500_000)
    assert hints == ("Note: run make, first", "Then, test")


def test_among_many_unknown_settings_the_likely_typo_comes_first(load):
    warnings = []
    load("".join(f"foreign{n}: 1\n" for n in range(60)) + "bounds: {max_atempts: 2}", warnings.append)

    assert (len(warnings), "bounds.max_atempts" in warnings[0], "56 more" in warnings[-1]) == (6, True, True)


def test_an_unknown_setting_gives_one_warning_with_the_nearest_name(load):
    warnings = []
    load("bounds:\n  max_atempts: 2\nmax_workers: 3\ntelemetry: {a: 1, b: 2}\n", warnings.append)

    assert len(warnings) == 3
    assert warnings[0].endswith("the nearest is bounds.max_attempts")
    assert warnings[1].endswith("the nearest is concurrency.max_workers")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("sandbox: {mode: maybe}", "line 1: sandbox.mode is 'maybe'; it takes required or off"),
        ("server: {port: 70000}", "server.port is '70000'; it takes 0 to 65535"),
        ("bounds:\n  max_usd_per_task: 1,500", "line 2: bounds.max_usd_per_task is '1,500'; it takes a number"),
        ("bounds: {max_usd_per_task: nan}", "it takes a number"),
        ("llm: api_key", "llm is 'api_key'"),
        ("llm: {base_url: localhost:80}", "starts with http"),
        ("server: {port: 1, port: 2}", "set twice"),
        ("a:\n\tb: 1", "not valid YAML.*spaces, not tabs"),
        ("llm:\n\xa0\xa0auth_mode: api_key", "non-breaking"),
        ("llm: {api_key: hunter2hunter2}", r"move it to .*\.env$"),
        (f"note: [ghp_{'aB3' * 12}]", r"move it to .*\.env$"),
        ("a: " + "[" * 33 + "]" * 33, "32 levels"),
        ("a: " + "[" * 100_000, "nest"),
        ("#" * (1 << 20) + "\n", "1 MiB"),
        ("llm: &a {<<: *a}", "32 levels"),
    ],
    ids=range(15),
)
def test_a_wrong_file_is_refused_with_its_cause(load, content, said):
    with pytest.raises(Trouble, match=said):
        load(content)


def test_a_bomb_of_aliases_costs_nothing(load):
    levels = "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))
    assert load(f"a0: &a0 x\n{levels}", lambda _: None) == Settings()


def test_no_mangling_of_a_file_crashes_the_reader(load):
    outcomes = set()
    for seed in range(1_500):
        chosen, text = random.Random(seed), list(CLEAN)
        for _ in range(3):
            text[chosen.randrange(len(text))] = chosen.choice([*"[]{}:-&*!?,.'\"\n \0", "<<: ", "- ", "~"])
        try:
            outcomes.add(type(load("".join(text), lambda _: None)))
        except Trouble:
            outcomes.add(Trouble)
    assert outcomes == {Settings, Trouble}


def test_a_repositorys_own_file():
    config = read_repo_config(
        b"test_cmd: true\ntest_timeout: 5m\nplaybook_hints: one\ntest_commands:\n- {glob: a/*, command: x}"
    )

    assert (config.test_cmd, config.test_timeout, config.playbook_hints) == ("true", timedelta(minutes=5), ("one",))
    assert config.test_commands[0].cwd == "."
    with pytest.raises(Trouble, match=r"test_commands\.command is missing"):
        read_repo_config(b"test_commands: [{glob: a}]")


@pytest.mark.parametrize(
    "saved",
    ["MY_KEY=a$b#c", "\ufeffMY_KEY=a$b#c\r\n", "export MY_KEY='a$b#c'", '# note\n\n my_key = "a$b#c"  # note\n'],
)
def test_a_secret_is_the_same_however_it_is_saved(tmp_path, saved):
    (tmp_path / ".env").write_bytes(saved.encode())
    assert Credentials(Home(tmp_path), {"MY_KEY": "from the environment"}).get("MY_KEY") == "a$b#c"


def test_a_broken_line_of_secrets_is_named_but_not_shown(tmp_path):
    (tmp_path / ".env").write_text("A=1\nsk-ant-pasted-alone\n")
    with pytest.raises(Trouble, match=r"line 2: expected NAME=value, in UTF-8$"):
        Credentials(Home(tmp_path), {}).get("B")
    assert Credentials(Home(tmp_path), {}).get("A") == "1"


def test_masking_survives_a_broken_line_and_leaves_ordinary_words_alone(tmp_path):
    (tmp_path / ".env").write_text("o-ops\nGITHUB_TOKEN=stored-secret\n")
    environment = {"POSTGRES_PASSWORD": "postgres", "SOME_TOKEN": "a-long-inherited-secret"}

    redact = Credentials(Home(tmp_path), environment).redactor()

    assert redact("postgres stored-secret a-long-inherited-secret") == "postgres [redacted] [redacted]"
