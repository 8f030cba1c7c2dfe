"""netCDF groups as plain arrays, and many results' groups stacked into a few."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

type Record = dict[str, Any]
type Variables = dict[str, tuple[tuple[str, ...], np.ndarray]]


@dataclass(frozen=True, eq=False)
class Node:
    """A Dataset's contents, which are far quicker to make and take apart than a Dataset."""

    variables: Variables
    coords: Variables = field(default_factory=dict)
    attrs: Record = field(default_factory=dict)

    @classmethod
    def of(cls, data: xr.Dataset | xr.DataTree) -> Node:
        every = {
            str(name): (tuple(map(str, v.dims)), v.values) for name, v in data.variables.items()
        }
        coords = {str(name): every.pop(str(name)) for name in data.coords if name in every}
        return cls(every, coords, {str(name): value for name, value in data.attrs.items()})

    def __getitem__(self, name: str) -> np.ndarray:
        return self.variables[name][1]

    def get(self, name: str) -> np.ndarray | None:
        return self[name] if name in self.variables else None

    def dataset(self) -> xr.Dataset:
        return xr.Dataset(self.variables, self.coords, self.attrs)


type Nodes = dict[str, Node]


def nodes_of(tree: xr.DataTree) -> Nodes:
    return {node.path.strip("/"): Node.of(node) for node in tree.descendants}


def tree_of(nodes: Nodes) -> xr.DataTree:
    return xr.DataTree.from_dict({path: node.dataset() for path, node in nodes.items()})


def stacked(results: Sequence[Nodes]) -> tuple[list[Record], Nodes]:
    """Lay each variable's values end to end, since every netCDF variable is slow to write.

    Also return, for each result, what is needed to cut its own out again.
    """
    shapes, pieces = [], dict[str, dict[str, list[np.ndarray]]]()
    for nodes in results:
        shapes.append({path: _shape(node) for path, node in nodes.items()})
        for path, node in nodes.items():
            for name, (_, values) in node.variables.items():
                pieces.setdefault(path, {}).setdefault(name, []).append(values.ravel())
    return shapes, {
        path: Node(
            {name: ((f"{name}_value",), np.concatenate(parts)) for name, parts in own.items()}
        )
        for path, own in pieces.items()
    }


def unstacked(shapes: Sequence[Record], together: Mapping[str, Node]) -> list[Nodes]:
    used: dict[tuple[str, str], int] = {}

    def cut(path: str, name: str, shape: list[int]) -> np.ndarray:
        first = used.get((path, name), 0)
        used[path, name] = first + int(np.prod(shape))
        return together[path][name][first : used[path, name]].reshape(shape)

    return [
        {
            path: Node(
                {
                    name: (tuple(dims), cut(path, name, shape))
                    for name, (dims, shape) in node["variables"].items()
                },
                {
                    name: (
                        (name,),
                        np.arange(values) if isinstance(values, int) else np.array(values),
                    )
                    for name, values in node["coords"].items()
                },
                node["attrs"],
            )
            for path, node in own.items()
        }
        for own in shapes
    ]


def _shape(node: Node) -> Record:
    """Coordinates that only count from 0 are kept as their length."""
    return {
        "variables": {
            name: (dims, values.shape) for name, (dims, values) in node.variables.items()
        },
        "coords": {
            name: values.size if values.dtype.kind == "i" else values.tolist()
            for name, (_, values) in node.coords.items()
        },
        "attrs": node.attrs,
    }
