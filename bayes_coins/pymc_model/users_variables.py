"""A variable of the user's own, in the place of theta or the weights."""

import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor.elemwise import DimShuffle, Elemwise

from bayes_coins.pymc_model.units import Tensor
from em_baseline.checks import InputError
from em_baseline.data.rounds import Rounds
from em_baseline.model.blocks import Block

type Dims = tuple[str | None, ...]  # None where an axis has no known name


def adopted(block: Block, values: Tensor, rounds: Rounds) -> Tensor:
    """Give the variable the block's name in the open model; return it with its axes in order."""
    model, values = pm.modelcontext(None), pt.as_tensor(values)
    is_named = block.name in model.named_vars
    if is_named and model[block.name] is not values:
        raise InputError(
            f"The function for {block.name} must return the variable that it calls {block.name}."
        )
    dims, axes = _dims_and_axes(block, values, rounds)
    if not is_named:
        return pm.Deterministic(block.name, values.transpose(axes), dims=dims)
    own_order = tuple(dims[axes.index(axis)] for axis in range(len(dims)))
    model.named_vars_to_dims[values.name] = own_order
    return values.transpose(axes)


def goes_by_round(name: str) -> bool:
    model = pm.modelcontext(None)
    return "round" in model.named_vars_to_dims.get(model.name_for(name), ())


def _dims_and_axes(
    block: Block, values: Tensor, rounds: Rounds
) -> tuple[tuple[str, ...], list[int]]:
    """Return the dimensions that the variable has, and which of its axes each is.

    Names that its axes carry decide. Where there are none, the shape does.
    """
    coords = pm.modelcontext(None).coords
    shape, names = tuple(values.shape.eval().tolist()), _dims_of(values)
    allowed = [block.dims, ("round", *block.dims) if rounds.wide else ("round", "coin")]
    if block.name == "weights":
        allowed.append((rounds.unit_word, "coin"))
    for dims in allowed:
        if len(dims) != len(shape):
            continue
        unnamed = (axis for axis, name in enumerate(names) if name not in dims)
        axes = [names.index(dim) if dim in names else next(unnamed) for dim in dims]
        if [shape[axis] for axis in axes] == [len(coords[dim]) for dim in dims]:
            return dims, axes
    wanted = " or ".join(f"({', '.join(dims)})" for dims in dict.fromkeys(allowed))
    raise InputError(f"The function for {block.name} returns the shape {shape}; expected {wanted}.")


def _dims_of(values: Tensor) -> Dims:
    """Follow the names of dimensions through transposes and functions of each element."""
    named = pm.modelcontext(None).named_vars_to_dims.get(values.name)
    if named is not None:
        return tuple(named)
    operation = values.owner.op if values.owner else None
    if isinstance(operation, DimShuffle):
        before = _dims_of(values.owner.inputs[0])
        return tuple(None if axis == "x" else before[axis] for axis in operation.new_order)
    if isinstance(operation, Elemwise):
        by_axis = zip(*map(_dims_of, values.owner.inputs), strict=True)
        return tuple(next(filter(None, names), None) for names in by_axis)
    return tuple(None for _ in range(values.ndim))
