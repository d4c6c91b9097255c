"""Rows from the nested values of MATLAB, R and JSON: tables, records, lists and matrices."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.trials.formats.grid import from_cells
from reafference.trials.formats.request import Request, chosen, several
from reafference.trials.reading.limits import check_shape
from reafference.trials.reading.patterns import matching

# The column that counts the elements of a cell or struct array, or a matrix's people, from 1.
INDEX = "array index"
MOST_PEOPLE = 60  # more records than this, with no setting to say what they are, are trials

# A table, a record of named nodes, a list of nodes, a vector or matrix, or a single value.
Node = Any


def is_single(node: Node) -> bool:
    return not isinstance(node, pd.DataFrame | dict | list | np.ndarray)


def as_table(columns: dict[str, Any]) -> Node:
    """A table, or a list of records if its cells hold arrays."""
    table = pd.DataFrame(columns)
    cells = (cell for name in table if table[name].dtype == object for cell in table[name])
    return table if all(map(is_single, cells)) else table.to_dict("records")


def rows_of(node: Node, path: str, request: Request, source: str) -> pd.DataFrame:
    """The table at `path`, whose steps are joined by dots. Lists on the way are stacked."""
    if isinstance(node, np.ndarray) and node.ndim == 3:  # trials by columns by people
        node = list(np.moveaxis(node, 2, 0))
    if isinstance(node, list):
        if not path and _one_for_each_trial(node, request):
            node = pd.DataFrame([{n: v for n, v in item.items() if is_single(v)} for item in node])
            return rows_of(node, path, request, source)
        items = {i: item for i, item in enumerate(node, 1) if not is_single(item)}
        if not items:
            raise InputError(f"{source} holds no table there.")
        tables = [rows_of(item, path, request, source) for item in items.values()]
        # The outer index is the plain one, and inner ones are numbered.
        deeper = {INDEX: f"{INDEX} 2"} | {f"{INDEX} {n}": f"{INDEX} {n + 1}" for n in range(2, 9)}
        return pd.concat(
            table.rename(columns=deeper).assign(**{INDEX: i})
            for i, table in zip(items, tables, strict=True)
        )
    if isinstance(node, dict):
        path = path or _only_table(node, request, source)
        return _within(node, path, request, source) if path else _record(node, request, source)
    if path or is_single(node):
        raise InputError(f"{source} holds no table at {path or request.table!r}. Check `table`.")
    if isinstance(node, pd.DataFrame):
        return node.set_axis(pd.RangeIndex(1, len(node) + 1)).rename(columns=str)
    return _matrix(node, request, source)


def _one_for_each_trial(items: list[Node], request: Request) -> bool:
    """Whether each record is a trial: no field that is used is an array, though a path may be."""
    if not all(isinstance(item, dict) for item in items):
        return False
    fields = [(name, is_single(value)) for item in items for name, value in item.items()]
    used = {field for field in set(fields) if request.expects(field[0])}
    if any(not request.is_label(name) for name, _ in used):
        return all(single for _, single in used)
    # Records that each hold a table are people. Many records with short arrays are trials.
    tables = any(isinstance(v, list | pd.DataFrame) for item in items for v in item.values())
    many = len(items) > MOST_PEOPLE or len({tuple(item) for item in items}) > 1
    return all(single for _, single in fields) or (many and not request.columns and not tables)


def _within(record: dict[str, Node], path: str, request: Request, source: str) -> pd.DataFrame:
    step, _, rest = (path, "", "") if path in record else path.partition(".")
    others = [name for name, value in record.items() if not is_single(value)]
    one_way = len(others) == 1 and isinstance(record[others[0]], dict | list)
    if one_way and not matching(step, record):
        step, rest = others[0], path  # a step that offers no choice may be left out
    # Single values beside a table, such as a person's id, hold for all of its rows.
    singles = {name: value for name, value in record.items() if is_single(value)}
    tables = [
        rows_of(record[name], rest, request, source).assign(**captured)
        for name, captured in chosen(step, record, source).items()
    ]
    table = pd.concat(tables)
    return table.assign(**{name: value for name, value in singles.items() if name not in table})


def _only_table(record: dict[str, Node], request: Request, source: str) -> str:
    """The one field that holds the table, or "" if the fields are themselves its columns."""
    arrays = [name for name, value in record.items() if isinstance(value, np.ndarray)]
    others = [name for name, value in record.items() if not is_single(value)]
    matrices = {record[name].shape for name in arrays if record[name].ndim > 1}
    alike = len(arrays) > 1 and arrays == others and len(matrices) < 2
    if alike or any(map(request.expects, arrays)):
        return ""
    if len(others) != 1:  # a workspace holds summaries and settings beside the trials
        shapes = {name: (_columns_of(record[name]), len(record[name])) for name in others}
        tables = [name for name in others if isinstance(record[name], pd.DataFrame)]
        vectors = [name for name in arrays if record[name].ndim == 1]
        likely = request.likeliest(shapes) or (tables if {*tables, *vectors} == {*others} else [])
        if len(likely) != 1:
            raise several(likely or others, source)
        return likely[0]
    return "" if arrays and record[arrays[0]].ndim == 1 else others[0]


def _columns_of(node: Node) -> set[str]:
    if isinstance(node, list):
        return set().union(*map(_columns_of, node))
    return set(map(str, node)) if isinstance(node, pd.DataFrame | dict) else set()


def _matrix(values: np.ndarray, request: Request, source: str) -> pd.DataFrame:
    if values.ndim > 2:
        raise InputError(f"{source}: the array has {values.ndim} dimensions. Save it as a table.")
    values = _upright(values.reshape(len(values), -1), request, source)
    check_shape(len(values), values.shape[1], source)
    if values.dtype == object:  # cells, which may have a title and a header as a sheet does
        return from_cells(values.tolist(), request, source)
    names = [str(i + 1) for i in range(values.shape[1])]
    if isinstance(request.header, list):
        if len(request.header) != len(names):
            raise InputError(
                f"{source} has {len(names)} columns, but `header` names {len(request.header)}."
            )
        names = request.header
    return pd.DataFrame(values, pd.RangeIndex(1, len(values) + 1), names).infer_objects()


def _upright(values: np.ndarray, request: Request, source: str) -> np.ndarray:
    """A matrix with its trials running down."""
    rows, columns = values.shape
    if request.transpose is None and columns > rows:
        raise InputError(
            f"{source} has an array of {rows} rows and {columns} columns. Set transpose = true if "
            "the trials run across it, or transpose = false if they run down."
        )
    return values.T if request.transpose and columns > 1 else values


def _record(record: dict[str, Node], request: Request, source: str) -> pd.DataFrame:
    """Fields as columns. Matrices are trials by people, and a vector beside them serves all."""
    arrays = {n: v for n, v in record.items() if isinstance(v, np.ndarray) and v.ndim <= 2}
    needed = [name for name in arrays if request.expects(name)]
    sizes = Counter[tuple[int, ...]]()
    for name in needed or arrays:
        sizes[arrays[name].shape] += arrays[name].size
    if not sizes:
        raise InputError(f"{source} holds no vectors or matrices there. Check `table`.")
    shape = max(sizes, key=lambda shape: (len(shape), sizes[shape]))
    trials, people = (*shape, 1)[:2]
    if people > 1:
        trials, people = _upright(np.broadcast_to(0, shape), request, source).shape
    check_shape(trials * people, len(record), source)
    columns = {}
    for name, value in record.items():
        if is_single(value):
            columns[name] = value
        elif name in arrays and value.shape == shape:
            columns[name] = value.ravel("C" if request.transpose else "F")
        elif name in arrays and value.shape == (trials,):
            columns[name] = np.tile(value, people)
        elif name in arrays and value.shape == (people,):
            columns[name] = np.repeat(value, trials)
        elif name in needed:
            model = next(other for other in needed if arrays[other].shape == shape)
            raise InputError(
                f"{source}: {name!r} has the shape {value.shape} but {model!r} has {shape}, so "
                "they are not columns of one table. Use one of them, and `ignore` the other."
            )
    if people > 1:
        columns[INDEX] = np.repeat(np.arange(1, people + 1), trials)
    return pd.DataFrame(columns, index=np.tile(np.arange(1, trials + 1), people)).infer_objects()
