"""One setting or secret changes, and the rest of the file stays as the user wrote it."""

import pytest

from nh.adapters.config.credentials import Credentials
from nh.adapters.config.writing import write_secret, write_setting
from nh.adapters.home import Home
from nh.domain.failures import Trouble


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "llm:\n  auth_profile: work\n"),
        ("# é\r\nllm:\r\n  auth_profile: 'old' # Why.\r\n", "# é\r\nllm:\r\n  auth_profile: work # Why.\r\n"),
        ("llm: {auth_mode: api_key}", "llm: {auth_profile: work, auth_mode: api_key}"),
        ("llm:\n    # Why.\n    base_url:\n", "llm:\n    # Why.\n    auth_profile: work\n    base_url:\n"),
        ("llm:\n  auth_profile:\n", "llm:\n  auth_profile: work\n"),
        ("LLM.auth-profile: old\n", "LLM.auth-profile: work\n"),
        ('{"server": {"port": 1}}', '{llm: {auth_profile: work}, "server": {"port": 1}}'),
        ("server:\n  port: 1", "server:\n  port: 1\nllm:\n  auth_profile: work\n"),
    ],
)
def test_a_setting_is_changed_in_place(tmp_path, before, after):
    home = Home(tmp_path)
    home.config.symlink_to(tmp_path / "dotfile.yaml")
    home.config.write_bytes(before.encode())

    write_setting(home, "llm.auth_profile", "work")

    assert (tmp_path / "dotfile.yaml").read_bytes() == after.encode()


def test_a_file_that_would_mean_something_else_is_left_alone(tmp_path):
    home, text = Home(tmp_path), "llm:\n  auth_profile: &name old\n  primary_model: *name\n"
    home.config.write_text(text)

    with pytest.raises(Trouble, match="nh config edit"):
        write_setting(home, "llm.auth_profile", "work")
    assert home.config.read_text() == text


def test_a_secret_replaces_its_old_value_and_no_other(tmp_path):
    home = Home(tmp_path)
    home.env.write_text("# Mine.\nexport openai_api_key=old\nGITHUB_TOKEN='kept' # Why.")

    write_secret(home, "OPENAI_API_KEY", "a#b$c=")

    assert home.env.read_text() == "# Mine.\nGITHUB_TOKEN='kept' # Why.\nOPENAI_API_KEY='a#b$c='\n"
    assert Credentials(home, {}).get("OPENAI_API_KEY") == "a#b$c="
    with pytest.raises(Trouble, match="paste OPENAI_API_KEY again"):
        write_secret(home, "OPENAI_API_KEY", "two\nlines")
