"""Options are fixed when an object is made, so an assignment to one must not pass unnoticed."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, ClassVar


def parameters_of(*functions: Callable[..., object]) -> frozenset[str]:
    """Their names, without ``self`` and any that collect others."""
    return frozenset(
        name
        for function in functions
        for name, parameter in inspect.signature(function).parameters.items()
        if name != "self"
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    )


class FixedOptions:
    """Refuses attributes named after the constructor's parameters, or the class's ``options``."""

    __slots__ = ()
    _option_names: ClassVar[frozenset[str]] = frozenset()

    def __init_subclass__(cls, options: Iterable[str] = (), **others: Any) -> None:
        super().__init_subclass__(**others)
        if cls.__module__.startswith(f"{__package__}."):  # A user's parameters are the user's.
            cls._option_names = cls._option_names.union(parameters_of(cls.__init__), options)

    def __setattr__(self, name: str, value: object) -> None:
        if name in self._option_names and not self._declares(name):
            raise AttributeError(
                f"{name} is an option, which is fixed when the {type(self).__name__} is made; "
                "make a new one to change it, or give an attribute of your own another name"
            )
        super().__setattr__(name, value)

    @classmethod
    def _declares(cls, name: str) -> bool:
        """As a subclass may, with a property for example. A method, like `interval`, is none."""
        return hasattr(cls, name) and not inspect.isfunction(getattr(cls, name))
