"""A function as a handler: the schema of its hints, and its arguments from a task's input."""

import inspect
import typing
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import ConfigDict, Field, ValidationError, create_model

from ._claim import AsyncClaim, Claim
from ._errors import Failure
from ._hold import Hold
from ._options import Json

# Where protocols that have only tools put the input of a function that takes it whole.
WHOLE = "input"


class Handler:
    """A tool's input is an object of its arguments. So is any other function's, unless it has just one."""

    def __init__(self, function: Callable[..., Any], *, is_tool: bool) -> None:
        self.function, self.is_async = function, inspect.iscoroutinefunction(function)
        self.description = inspect.getdoc(function)
        hints = typing.get_type_hints(function, include_extras=True)
        claim_type = AsyncClaim if self.is_async else Claim
        self._claim: tuple[str, type[AsyncClaim | Claim]] | None = None
        parameters = []
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(
                    f"{function.__name__} cannot take `{parameter}`: each parameter needs a name in its schema"
                )
            if hints.get(name) is claim_type:
                self._claim = (name, claim_type)
            elif hints.get(name) in (AsyncClaim, Claim) or (name == "claim" and name not in hints):
                raise TypeError(f"in {function.__name__}, write `{name}: errandry.{claim_type.__name__}`")
            else:
                parameters.append(parameter)
        self.takes_whole = not is_tool and len(parameters) <= 1
        # The fields are numbered, since a parameter may have a name that pydantic keeps for itself.
        self._names = {f"field{index}": parameter.name for index, parameter in enumerate(parameters)}
        fields: dict[str, Any] = {}
        for key, parameter in zip(self._names, parameters, strict=True):
            hint: Any = Annotated[
                hints.get(parameter.name, Any), Field(alias=WHOLE if self.takes_whole else parameter.name)
            ]
            fields[key] = (hint, ... if parameter.default is parameter.empty else parameter.default)
        config = ConfigDict(extra="ignore" if self.takes_whole else "forbid")
        self._model = create_model(function.__name__, __config__=config, **fields)

    def listing(self, name: str, idempotent: bool) -> dict[str, Any]:
        schema = self._model.model_json_schema()
        return {"name": name, "description": self.description, "input_schema": schema, "idempotent": idempotent}

    def call(self, hold: Hold) -> Json:
        task = hold.task
        value = {WHOLE: task.input} if self.takes_whole and task.tool is None else task.input
        try:
            parsed = self._model.model_validate({} if value is None else value)
        except ValidationError as error:
            faults = [f"{'.'.join(map(str, fault['loc'])) or 'the input'}: {fault['msg']}" for fault in error.errors()]
            shape = None if self.takes_whole else f"Send an object with: {', '.join(self._names.values())}."
            raise Failure("; ".join(faults), code="invalid_arguments", retryable=False, suggestion=shape) from None
        arguments = {name: getattr(parsed, key) for key, name in self._names.items()}
        if self._claim:
            arguments[self._claim[0]] = self._claim[1](hold)
        return self.function(**arguments)
