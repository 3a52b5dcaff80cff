"""Reads Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.compute as pc  # type: ignore[import-untyped]
import pyarrow.parquet as pq  # type: ignore[import-untyped]

from judgetrust.formats.documents import plain, too_large
from judgetrust.formats.grids import Row
from judgetrust.records import limits
from judgetrust.records.errors import JudgetrustError

# Few, since a long text that is stored once is unpacked for every row that has it.
_BATCH_ROWS = 64
# More, since every batch of a pandas category comes with all of its values.
_BATCH_ROWS_WITH_CATEGORIES = 4096


def check_columns(path: Path) -> list[str]:
    """The columns' names, once the file is known to unpack within the limits."""
    with _opened(path) as file:
        if file.metadata.num_rows > limits.SHEET_CELLS:
            raise JudgetrustError(
                f"{path}: it has {file.metadata.num_rows:,} rows, past the limit of "
                f"{limits.SHEET_CELLS:,}. Split it."
            )
        for number in range(file.num_row_groups):
            if file.metadata.row_group(number).total_byte_size > limits.DOCUMENT_BYTES:
                raise too_large(f"{path}, row group {number + 1}", limits.DOCUMENT_BYTES)
        # The file's own sizes count a repeated value once.
        unpacked = 0
        for batch in _batches(file):
            unpacked += sum(map(_unpacked_size, batch.columns))
            if unpacked > limits.UNPACKED_BYTES:
                raise too_large(f"{path}, unpacked", limits.UNPACKED_BYTES)
        return list(file.schema_arrow.names)


def read_rows(path: Path) -> Iterator[Row]:
    with _opened(path) as file:
        for batch in _batches(file):
            yield from plain(batch.to_pylist())


def _batches(file: pq.ParquetFile) -> Iterator[pa.RecordBatch]:
    has_categories = any(map(pa.types.is_dictionary, file.schema_arrow.types))
    rows = _BATCH_ROWS_WITH_CATEGORIES if has_categories else _BATCH_ROWS
    yield from file.iter_batches(rows, use_threads=False)


def _unpacked_size(column: pa.Array) -> int:
    # Only categories of text come back from Parquet as dictionaries.
    if pa.types.is_dictionary(column.type):
        lengths = pc.binary_length(column.dictionary).take(column.indices)
        return int(pc.sum(lengths, min_count=0).as_py())
    return int(column.get_total_buffer_size())


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, buffer_size=limits.MEGABYTE, pre_buffer=False) as file:
            yield file
    except MemoryError:
        raise JudgetrustError(
            f"{path}: it unpacks to more than fits in memory. Split it."
        ) from None
    except (pa.ArrowException, OSError, ValueError) as error:
        raise JudgetrustError(
            f"{path}: not a whole Parquet file ({error}). Export it again."
        ) from None
