"""netCDF groups as plain arrays, and many results' groups stacked into a few."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

type Record = dict[str, Any]  # what is saved as JSON
type Variables = dict[str, tuple[tuple[str, ...], np.ndarray]]  # each as its dimensions and values


@dataclass(frozen=True, eq=False)
class Node:
    """A Dataset's contents, which are far quicker to make and take apart than a Dataset."""

    variables: Variables
    coords: Variables = field(default_factory=dict)
    attrs: Record = field(default_factory=dict)

    @classmethod
    def of(cls, data: xr.Dataset | xr.DataTree) -> Node:
        """Take a Dataset apart, or one group of a tree without the coordinates that it inherits."""
        variables = {}
        for name, variable in data.variables.items():
            variables[str(name)] = tuple(map(str, variable.dims)), variable.values
        coords = {str(name): variables.pop(str(name)) for name in data.coords if name in variables}
        attrs = {str(name): value for name, value in data.attrs.items()}
        return cls(variables, coords, attrs)

    def __getitem__(self, name: str) -> np.ndarray:
        _, values = self.variables[name]
        return values

    def get(self, name: str) -> np.ndarray | None:
        """Return a variable's values, or None if there is no such variable."""
        return self[name] if name in self.variables else None

    def dataset(self) -> xr.Dataset:
        """Put the contents together again."""
        return xr.Dataset(self.variables, self.coords, self.attrs)


type Nodes = dict[str, Node]  # by path, as "posterior"


def nodes_of(tree: xr.DataTree) -> Nodes:
    """Return every group of a tree but its root."""
    return {node.path.strip("/"): Node.of(node) for node in tree.descendants}


def tree_of(nodes: Nodes) -> xr.DataTree:
    """Return the tree that has these groups."""
    return xr.DataTree.from_dict({path: node.dataset() for path, node in nodes.items()})


def stacked(results: Sequence[Nodes]) -> tuple[list[Record], Nodes]:
    """Lay each variable's values end to end, since every netCDF variable is slow to write.

    Return each result's shapes, by which `unstacked` cuts it out again, and the stacked groups.
    """
    shapes = []
    pieces: dict[tuple[str, str], list[np.ndarray]] = defaultdict(list)
    for nodes in results:
        shapes.append({path: _shape_of(node) for path, node in nodes.items()})
        for path, node in nodes.items():
            for name, (_, values) in node.variables.items():
                pieces[path, name].append(values.ravel())

    by_path: dict[str, Variables] = defaultdict(dict)
    for (path, name), arrays in pieces.items():
        by_path[path][name] = (f"{name}_value",), np.concatenate(arrays)
    return shapes, {path: Node(variables) for path, variables in by_path.items()}


def unstacked(shapes: Sequence[Record], together: Mapping[str, Node]) -> list[Nodes]:
    """Cut each result's groups out of those that `stacked` made."""
    n_taken: Counter[tuple[str, str]] = Counter()  # of each variable's values, so far

    def next_node(path: str, node_shape: Record) -> Node:
        variables = {}
        for name, (dims, shape) in node_shape["variables"].items():
            first = n_taken[path, name]
            end = first + math.prod(shape)
            variables[name] = tuple(dims), together[path][name][first:end].reshape(shape)
            n_taken[path, name] = end
        return Node(variables, _coords_from(node_shape["coords"]), node_shape["attrs"])

    results = []
    for by_path in shapes:
        results.append({path: next_node(path, node_shape) for path, node_shape in by_path.items()})
    return results


def _shape_of(node: Node) -> Record:
    """Return all but a node's values. Coordinates that only count from 0 go as their length."""
    variables = {name: (dims, values.shape) for name, (dims, values) in node.variables.items()}
    coords = {
        name: values.size if values.dtype.kind == "i" else values.tolist()
        for name, (_, values) in node.coords.items()
    }
    return {"variables": variables, "coords": coords, "attrs": node.attrs}


def _coords_from(record: Record) -> Variables:
    coords: Variables = {}
    for name, saved in record.items():
        values = np.arange(saved) if isinstance(saved, int) else np.array(saved)
        coords[name] = (name,), values
    return coords
