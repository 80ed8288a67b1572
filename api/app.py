"""The web app: checks who is calling, reads the request, and turns every refusal into `{"detail": ...}`."""

import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import trio
from quart import Response, request, websocket
from quart_trio import QuartTrio
from werkzeug.exceptions import HTTPException

from ..actors.tasks import Duplicate
from ..adapters.conversion import Malformed, structure
from ..adapters.store.reader import NotFound
from ..domain.failures import Trouble
from ..domain.statuses import Status
from ..supervisors.mailbox import NoReply
from .access import Access
from .backend import Backend, HttpError
from .routes import ROUTES, Call, Parameter, Route
from .stream import stream_events

MAX_BODY_BYTES = 1 << 20

_STATUSES: dict[type[Exception], int] = {NotFound: 404, Duplicate: 409, Trouble: 422, Malformed: 422, NoReply: 503}


def create_app(backend: Backend, access: Access) -> QuartTrio:
    app = QuartTrio("nh", static_folder=None, root_path=str(backend.services.home.root), instance_path="/")
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES

    async def check_request() -> None:
        access.check(request.path, request.headers)

    async def check_websocket() -> None:
        access.check("/ws", websocket.headers)

    async def events() -> None:
        after = _query({"after": Parameter(0)}, websocket.args)["after"]
        await websocket.accept()  # pyright: ignore[reportUnknownMemberType]
        await stream_events(backend.services.log, after, websocket.send)

    app.before_request(check_request)
    app.before_websocket(check_websocket)
    app.add_websocket("/ws", "events", events)
    app.add_url_rule("/openapi.json", "openapi", _openapi)
    for route in ROUTES:
        path = route.path.replace("{id}", "<key>")
        app.add_url_rule(path, f"{route.method} {path}", _view(backend, route), methods=[route.method])
    for kind in (HttpError, HTTPException, *_STATUSES):
        app.register_error_handler(kind, _problem)
    return app


def _view(backend: Backend, route: Route) -> Callable[..., Awaitable[Response]]:
    async def view(key: str = "") -> Response:
        body: object = (
            structure(_parse(await request.get_data(as_text=False)), route.request) if route.request else None
        )
        answer = await route.handle(Call(backend, key, _query(route.query, request.args), body))
        return _response(answer, route.status)

    return view


async def _openapi() -> Response:
    def build() -> object:
        # Only this route needs the schema library.
        from .openapi import openapi_document

        return openapi_document()

    return _response(await trio.to_thread.run_sync(build), 200)


async def _problem(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        detail = "the body is larger than the limit of 1 MiB" if error.code == 413 else error.name.lower()
        response = _response({"detail": detail}, error.code or 500)
        response.headers.extend([header for header in error.get_headers() if header[0] == "Allow"])
        return response
    known = (status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return _response({"detail": str(error)}, error.status if isinstance(error, HttpError) else next(known))


def _response(answer: object, status: int) -> Response:
    headers = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}
    if isinstance(answer, str):
        return Response(answer, status, headers, mimetype="text/plain")
    return Response(json.dumps(answer), status, headers, mimetype="application/json")


def _parse(body: str | bytes) -> object:
    try:
        return json.loads(body or b"{}")
    except (ValueError, RecursionError) as error:
        raise HttpError(422, f"the body is not JSON: {error}") from error


def _query(wanted: Mapping[str, Parameter | type[Status]], given: Mapping[str, str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, kind in wanted.items():
        text = given.get(name)
        if not isinstance(kind, Parameter):
            if text is not None and text not in [*kind]:
                raise HttpError(422, f"{name} takes one of {', '.join(kind)}")
            values[name] = text
        elif text is None:
            values[name] = kind.default
        elif text.isdecimal() and len(text) < 20 and kind.least <= int(text) <= kind.most:
            values[name] = int(text)
        else:
            raise HttpError(422, f"{name} takes a whole number from {kind.least} to {kind.most}")
    return values
