"""Checks of what users pass in."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from brachia.errors import InputError
from brachia.model.model import Model


def as_model(model: Any) -> Model:
    """The argument, if it is a compiled model."""
    if not isinstance(model, Model):
        raise InputError(f"expected a Model, as from `load` or `compile`, not {model!r:.80}")
    return model


def as_floats(what: str, given: Any, *, finite: bool = True) -> np.ndarray:
    """An array of floats, which need not be a copy."""
    try:
        if given is None or isinstance(given, str) or np.iscomplexobj(given):
            raise TypeError
        values = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{what} must be real numbers, not {given!r:.80}") from None
    if finite and not np.isfinite(values).all():
        at = tuple(np.argwhere(~np.isfinite(values))[0].tolist())
        raise InputError(f"{what}{list(at) if at else ''} is {values[at]}; it must be finite")
    return values


def as_shape(what: str, given: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Finite floats of a shape. One number stands for all, and leading axes may be left out."""
    if type(given) is np.ndarray and given.shape == shape and given.dtype.char == "d":
        is_short = len(shape) == 1 and shape[0] < 32  # the checks below outlast a robot's step
        if math.isfinite(sum(given.tolist()) if is_short else np.vdot(given, given)):
            return given
    values = as_floats(what, given)
    if values.shape != shape[len(shape) - values.ndim :]:
        raise InputError(f"{what} must have shape {shape}, not {values.shape}")
    return np.broadcast_to(values, shape)


def as_number(what: str, given: Any, *, positive: bool = False, infinite: bool = False) -> float:
    """A number that is not negative."""
    value = float(given) if isinstance(given, numbers.Real) else math.nan
    if (value > 0 or (value == 0 and not positive)) and (infinite or value < math.inf):
        return value
    raise InputError(
        f"{what} must be a number {'above' if positive else 'of at least'} 0, not {given!r}"
    )


def as_count(what: str, given: Any, least: int = 0) -> int:
    """A whole number. An `int` is tried first, since the abstract class is slow to ask."""
    if not isinstance(given, int | numbers.Integral) or int(given) < least:
        raise InputError(f"{what} must be a whole number of at least {least}, not {given!r}")
    return int(given)


def as_several(given: Any) -> tuple[Any, ...]:
    """The members of a collection; anything else, such as one name, stands for itself."""
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


def steps_in(duration: float, timestep: float) -> int:
    """The fewest steps that cover a duration."""
    if duration / timestep > 2**53:
        raise InputError(f"{duration:g} s is more steps of {timestep:g} s than can be counted")
    return math.ceil(duration / timestep - 1e-6)
