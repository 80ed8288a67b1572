"""Calls the daemon. Every change goes through here, whether the daemon is another process or this one."""

import http.client
import json
from typing import Any
from urllib.parse import quote

from ..adapters.home import Home
from ..adapters.lock import Holder
from ..domain.failures import Cause, Trouble

_TIMEOUT_S = 90


def authorization(home: Home) -> str:
    return f"Bearer {home.token.read_text().strip()}"


def call(home: Home, holder: Holder, method: str, *path: str, body: object = None) -> Any:
    connection = http.client.HTTPConnection(holder.host, holder.port, timeout=_TIMEOUT_S)
    target = "/api/" + "/".join(quote(part, safe="", errors="replace") for part in path)
    data = None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace")
    try:
        connection.request(
            method, target, data, {"Authorization": authorization(home), "Content-Type": "application/json"}
        )
        response = connection.getresponse()
        answer = json.load(response)
    except (OSError, http.client.HTTPException, ValueError) as error:
        raise Trouble(
            f"nh at {holder.address} did not answer ({error}); `nh status` shows where things stand", Cause.OUTAGE
        ) from error
    finally:
        connection.close()
    if response.status >= 400:
        raise Trouble(answer["detail"])
    return answer
