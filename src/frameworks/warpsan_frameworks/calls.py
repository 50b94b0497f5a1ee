"""Changes the arguments of a framework's function, however its callers pass them."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from . import shim


def change_arguments(owner: Any, name: str, change: Callable[..., dict[str, Any]]) -> None:
    """Wraps `owner.name`. `change` takes the arguments that it names, and returns new values.

    Raises if the function lacks one of those parameters, and then changes nothing. A call that
    `change` cannot deal with goes ahead as it was made.
    """
    function = getattr(owner, name)
    signature = inspect.signature(function)
    defaults = {
        key: signature.parameters[key].default for key in inspect.signature(change).parameters
    }

    @functools.wraps(function)
    def wrapper(*positional: Any, **named: Any) -> Any:
        try:
            call = signature.bind(*positional, **named)
            given = {key: call.arguments.get(key, default) for key, default in defaults.items()}
            call.arguments.update(change(**given))
            positional, named = call.args, call.kwargs
        except Exception as error:
            shim.note_not_adjusted(f"a call of {name}", error)
        return function(*positional, **named)

    setattr(owner, name, wrapper)
