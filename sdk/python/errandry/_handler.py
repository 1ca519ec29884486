"""A function as a handler: the schema of its hints, and its arguments from a task's input."""

import functools
import inspect
import typing
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from pydantic import ConfigDict, ValidationError, create_model
from pydantic_core import to_json

from ._claim import AsyncClaim, Claim
from ._errors import Failure
from ._hold import Hold
from ._options import Json

# Where protocols that have only tools put the input of a function that takes it whole.
WHOLE = "input"


class Handler:
    """A tool's input is an object of its arguments. So is any other function's, unless it has just one."""

    def __init__(self, function: Callable[..., Any], *, is_tool: bool) -> None:
        named, bound = without_partials(function)
        body = inspect.unwrap(named)
        is_object = not (inspect.isroutine(body) or inspect.isclass(body))
        body = inspect.unwrap(type(body).__call__) if is_object else body
        self.function, self.is_async = function, inspect.iscoroutinefunction(function)
        self.name: str = getattr(named, "__name__", type(named).__name__)
        self.description = inspect.getdoc(named)
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"{self.name} cannot yield. Return the output, and send its parts with `claim.artifact`")
        claim_type = AsyncClaim if inspect.iscoroutinefunction(body) else Claim
        self._claim: tuple[str, type[AsyncClaim | Claim]] | None = None
        # The fields are numbered, since a parameter may have a name that pydantic keeps for itself.
        self._names: dict[str, str] = {}
        fields: dict[str, Any] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            # What a partial binds may be a secret, so callers neither see it nor set it.
            if name in bound:
                continue
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"{self.name} cannot take `{parameter}`: each parameter needs a name in its schema")
            hint = self._hint(parameter, body)
            if hint in (claim_type, claim_type | None):
                self._claim = (name, claim_type)
            elif hint in (AsyncClaim, Claim, AsyncClaim | None, Claim | None) or (
                name == "claim" and parameter.annotation is parameter.empty
            ):
                raise TypeError(f"in {self.name}, write `{name}: errandry.{claim_type.__name__}`")
            else:
                self._names[key := f"errandry_{len(fields)}"] = name
                fields[key] = (hint, ... if parameter.default is parameter.empty else parameter.default)
        self.takes_whole = not is_tool and len(fields) <= 1
        aliases = dict.fromkeys(fields, WHOLE) if self.takes_whole else self._names
        # A generated alias gives way to one in the parameter's own `Field`.
        config = ConfigDict(
            extra="ignore" if self.takes_whole else "forbid", alias_generator=lambda key: aliases.get(key, key)
        )
        self._model = create_model(self.name, __config__=config, **fields)

    def _hint(self, parameter: inspect.Parameter, body: object) -> Json:
        """Hints are resolved one by one, since those that are not needed may be for a type checker alone."""
        if parameter.annotation is parameter.empty:
            return Any
        holder = SimpleNamespace(__annotations__={"hint": parameter.annotation})
        try:
            return typing.get_type_hints(holder, getattr(body, "__globals__", {}), include_extras=True)["hint"]
        except NameError as error:
            advice = "Define or import it at the top of the module, and not under TYPE_CHECKING"
            raise TypeError(f"the hint of `{parameter.name}` in {self.name} is unknown: {error}. {advice}") from None

    def listing(self, name: str, idempotent: bool) -> dict[str, Any]:
        schema = self._model.model_json_schema()
        return {"name": name, "description": self.description, "input_schema": schema, "idempotent": idempotent}

    def call(self, hold: Hold) -> Json:
        task, fields = hold.task, self._model.model_fields.values()
        value = task.input
        if self.takes_whole and task.tool is None:
            # A task with no input leaves a default as it is.
            value = {field.validation_alias: value for field in fields if value is not None or field.is_required()}
        try:
            # A strict model takes a date or a tuple from JSON, but not from what JSON was parsed into.
            parsed = self._model.model_validate_json(to_json({} if value is None else value))
        except ValidationError as error:
            faults = [f"{'.'.join(map(str, fault['loc'])) or 'the input'}: {fault['msg']}" for fault in error.errors()]
            names = ", ".join(str(field.validation_alias) for field in fields)
            shape = None if self.takes_whole else f"Send an object with: {names}."
            raise Failure("; ".join(faults), code="invalid_arguments", retryable=False, suggestion=shape) from None
        arguments = {name: getattr(parsed, key) for key, name in self._names.items()}
        if self._claim:
            arguments[self._claim[0]] = self._claim[1](hold)
        return self.function(**arguments)


def without_partials(function: Callable[..., Any]) -> tuple[Callable[..., Any], set[str]]:
    """What is inside any `functools.partial`, and the keywords that are bound."""
    bound: set[str] = set()
    while isinstance(function, functools.partial):
        bound.update(function.keywords)
        function = function.func
    return function, bound
