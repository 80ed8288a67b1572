"""Which values in a copied file are secrets."""

import pytest

from nh.adapters.setup.secret_values import secret_values


@pytest.mark.parametrize("secret", ["Zx9qLm2Vt7w", "plain-words"])
@pytest.mark.parametrize(
    "text",
    [
        "export DB_PASSWORD=% # why\r\n",
        '{"port": 5432, "password": "%"}',
        '{"debug":true,"db":{"user":null,"password":"%"}}',
        "db: {port: 5432, password: %}",
        "db:\n  password: |\n    %\n  user: a\n",
        "- password: >-\r\n    %\r\n",
        "machine example.test login me password %\n",
        "machine example.test\n  login me\n  password %\n",
        "<server><id>a</id><password>%</password></server>",
        "<password>\n  <![CDATA[%]]>\n</password>",
        '<add key="DbPassword" value="%"/>',
        "define('DB_PASSWORD', '%');",
        "['password' => '%']",
        "localhost:5432:*:me:%\n",
        "Server=db;Password=%;Pooling=true;",
        '{"Default": "Server=db;Pwd=%;Pooling=true"}',
        "DSN=host=db password=% user=me",
        "//registry.example.test/:_authToken=%",
        "URL=postgres://me:%@db/app",
    ],
)
def test_a_password_is_found_by_itself_in_the_usual_formats(text, secret):
    assert secret in set(secret_values(text.replace("%", secret)))


@pytest.mark.parametrize("text", ["ANYTHING='%'", '{"n": 1, "words": ["%"]}', "header: Bearer %", "%\n"])
@pytest.mark.parametrize("token", ["Zx9qLm2Vt7w", "5f4dcc3b5aa765d61d8327deb882cf99", "kQzXbNwPrTyLmVcH"])
def test_a_token_is_found_under_any_name(text, token):
    assert token in set(secret_values(text.replace("%", token)))


def test_an_escaped_password_is_found_in_both_spellings():
    assert {r"plain\"words", 'plain"words'} <= set(secret_values(r'{"password": "plain\"words"}'))


@pytest.mark.parametrize(
    "text",
    [
        "MODE=development\nHOST=127.0.0.1\nAPI=http://localhost:8000/v1\nDATA=./var/data\n",
        "AWS_REGION=us-east-1\nTZ=Europe/London\nFROM=test@example.com\nDB=myapp_test\n",
        "AUTHOR=Jane Example\nAUTH_URL=http://localhost:8000\nKEY_FILE=certs/dev.pem\nTOKEN=${OTHER_TOKEN}",
        "IMAGE=python3.11-slim\nCLUSTER=k8s-e2e-tests\nAPP=MyApp2Test\nSINCE=2024-01-01T10:00:00Z",
        '{"port": 5432, "database": "myapp_test", "auth": {"user": "myapp_tester"}}',
    ],
)
def test_ordinary_settings_are_not_secrets(text):
    assert not [*secret_values(text)]
