"""Zip files: Excel workbooks and Inspect logs."""

import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from judgetrust.formats.documents import too_large
from judgetrust.records import limits
from judgetrust.records.errors import JudgetrustError

# Inspect compresses with Zstandard, which the standard library reads from Python 3.14.
if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

Archive = zipfile.ZipFile


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    """Refuses, before unpacking anything, what would unpack past the limits."""
    try:
        with Archive(path) as archive:
            members = archive.infolist()
            if sum(member.file_size for member in members) > limits.UNPACKED_BYTES:
                raise too_large(f"{path}, unpacked", limits.UNPACKED_BYTES)
            for member in members:
                if member.file_size > limits.DOCUMENT_BYTES:
                    raise too_large(f"{path}, {member.filename}", limits.DOCUMENT_BYTES)
                if member.flag_bits & 1:
                    raise JudgetrustError(f"{path}: it has a password. Save it without one.")
            yield archive
    except (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, NotImplementedError) as error:
        raise JudgetrustError(
            f"{path}: the file is damaged or was cut short ({error}). Save or copy it again."
        ) from None
