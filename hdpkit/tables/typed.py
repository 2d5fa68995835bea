"""Formats whose columns have names and types of their own: Parquet and SAS transport."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hdpkit.tables import limits
from hdpkit.tables.grid import Grid

UNNAMED_INDEX = "__index_level_0__"


def read_parquet(data: bytes, where: str) -> Grid:
    import pyarrow.parquet

    layout = pyarrow.parquet.read_metadata(pa.BufferReader(data))
    limits.refuse_large_table(layout.num_rows, layout.num_columns, where)
    size = sum(layout.row_group(index).total_byte_size for index in range(layout.num_row_groups))
    limits.refuse_above(limits.MAX_BYTES, size, "bytes once unpacked", where)
    # Read as dictionaries, since one long text repeated in every row is small until it is written out.
    flat = [field.name for field in layout.schema.to_arrow_schema() if not pa.types.is_nested(field.type)]
    table = pyarrow.parquet.ParquetFile(pa.BufferReader(data), read_dictionary=flat).read(flat)
    size = sum(_unpacked_size(chunk) for column in table.columns for chunk in column.chunks)
    limits.refuse_above(limits.MAX_BYTES, size, "bytes once unpacked", where)
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    return _grid(table.select(sorted(table.column_names, key=lambda name: name not in index)), "Parquet")


def read_xport(data: bytes, encoding: str | None) -> Grid:
    import pyreadstat  # pandas.read_sas reads a zero as 5.4e-79.

    frame, _ = pyreadstat.read_xport(io.BytesIO(data), encoding=encoding)
    return _grid(pa.Table.from_pandas(frame, preserve_index=False), "a SAS transport file")


def _unpacked_size(chunk: pa.Array) -> int:
    if pa.types.is_dictionary(chunk.type):
        return pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
    return chunk.nbytes


def _grid(table: pa.Table, name: str) -> Grid:
    columns = []
    for column in table.columns:
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if pa.types.is_duration(column.type):
            column = pa.chunked_array([column.to_numpy() / np.timedelta64(1, "D")])
        if not pa.types.is_primitive(column.type) or pa.types.is_null(column.type):
            column = column.cast(pa.string())
        columns.append(column)
    return Grid(
        ["" if label == UNNAMED_INDEX else label.strip() for label in table.column_names], columns, 0, name
    )
