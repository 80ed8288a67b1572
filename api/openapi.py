"""The OpenAPI document, made from the route table."""

import functools
from importlib.metadata import version
from typing import Any

import attrs
import msgspec

from ..adapters.store.reader import Json
from .routes import ROUTES, Parameter, Route
from .schemas import Problem

_PROBLEMS = {
    401: "The token is missing or wrong",
    403: "The Host or Origin is not ours",
    404: "There is no such thing",
    409: "The task is in the wrong status, or is a duplicate",
    413: "The body is larger than 1 MiB",
    422: "The request does not fit",
    503: "The task's actor did not answer",
}


@functools.cache
def openapi_document() -> Json:
    types = [Problem, *(kind for route in ROUTES for kind in (route.request, route.response) if kind)]
    references, components = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
    schemas = dict(zip(types, references, strict=True))
    paths: dict[str, Json] = {}
    for route in ROUTES:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "nh", "version": version("nh-actors")},
        "paths": paths,
        "security": [{"token": []}],
        "components": {"schemas": components, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(route: Route, schemas: dict[Any, Json]) -> Json:
    def content(kind: object) -> Json:
        return {"content": {"text/plain" if kind is str else "application/json": {"schema": schemas[kind]}}}

    parameters = [{"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}] * ("{id}" in route.path)
    for name, kind in route.query.items():
        if isinstance(kind, Parameter):
            schema: Json = {"type": "integer", "default": kind.default, "minimum": kind.least, "maximum": kind.most}
        else:
            schema = {"type": "string", "enum": [*kind]}
        parameters.append({"name": name, "in": "query", "required": False, "schema": schema})
    operation: Json = {
        "summary": route.summary,
        "parameters": parameters,
        "responses": {
            str(route.status): {"description": route.summary, **content(route.response)},
            **{str(status): {"description": text, **content(Problem)} for status, text in _PROBLEMS.items()},
        },
    }
    if route.request and attrs.has(route.request):
        required = any(field.default is attrs.NOTHING for field in attrs.fields(route.request))
        operation["requestBody"] = {"required": required, **content(route.request)}
    return {**operation, "security": []} if route.path == "/healthz" else operation
