"""Verdicts by result, kept on disk: their explanations can outweigh the memory."""

import sqlite3
from collections.abc import Iterable

import msgspec

from judgetrust.records.errors import JudgetrustError
from judgetrust.records.verdict import Verdict

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Verdict).decode


class VerdictSpool:
    def __init__(self, verdicts: Iterable[Verdict]) -> None:
        # With no name, SQLite uses a temporary file, which goes when it is closed.
        self._database = database = sqlite3.connect("")
        rows = ((verdict.result, _encode(verdict)) for verdict in verdicts)
        try:
            database.execute("CREATE TABLE verdicts (result TEXT, verdict BLOB)")
            database.executemany("INSERT INTO verdicts VALUES (?, ?)", rows)
            database.execute("CREATE INDEX by_result ON verdicts (result)")
        except sqlite3.OperationalError as error:
            raise JudgetrustError(
                f"The export could not use the temporary folder ({error}). Free some space there, "
                "or set TMPDIR to another."
            ) from None

    def of(self, result: str) -> list[Verdict]:
        """In the order that they came."""
        query = "SELECT verdict FROM verdicts WHERE result = ? ORDER BY rowid"
        return [_decode(packed) for (packed,) in self._database.execute(query, (result,))]

    def close(self) -> None:
        self._database.close()
