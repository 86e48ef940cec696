"""Decode a byte stream into blocks of whole lines."""

import codecs
import io
from collections.abc import Iterator
from typing import IO, TypeAlias

from plaintree.errors import DataError
from plaintree.table.files.options import Options
from plaintree.table.files.raw import RawTable

BLOCK_BYTES = 1 << 23
TAIL_BYTES = 1 << 16  # the last block is never shorter, so that it holds the whole footer
LONGEST_LINE = 1 << 26

_WESTERN = "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"
_BOM, _DOS_END_OF_FILE = "\ufeff", "\x1a"

# Some megabytes of a file at a time, ending at a line end, each with whether it is the last.
TextBlocks: TypeAlias = Iterator[tuple[str, bool]]


class Decoder:
    """Decodes one file. Unless given, the encoding is detected from the first non-ASCII block."""

    def __init__(self, file: str, options: Options) -> None:
        self._file, self._encoding = file, options.encoding
        self._decoder: codecs.IncrementalDecoder | None = None
        self._trained_on = options.schema.columns[0].spelling.encoding if options.schema else ""

    def with_encoding(self, table: RawTable) -> RawTable:
        """Record the encoding that was found so far, unless it is UTF-8."""
        if (name := codecs.lookup(self._encoding or "utf-8").name).startswith("utf-8"):
            return table
        note = f"Read the text as {name}; if letters look wrong, set --encoding."
        return table._replace(notes=(note, *table.notes), encoding=name)

    def blocks(self, stream: IO[bytes]) -> TextBlocks:
        text, data = "", stream.read(BLOCK_BYTES)
        while len(following := stream.read(BLOCK_BYTES)) >= min(TAIL_BYTES, BLOCK_BYTES):
            text, data = (text + self._decode(data, False)).removeprefix(_BOM), following
            if end := text.rfind("\n") + 1 or text.rfind("\r", 0, -1) + 1:
                yield text[:end], False
            elif len(text) > LONGEST_LINE:
                raise DataError(f"{self._file} has a line of over 64 MB, so it is not a table.")
            text = text[end:]
        text += self._decode(data + following, True)
        yield text.removeprefix(_BOM).removesuffix(_DOS_END_OF_FILE), True

    def _decode(self, data: bytes, is_last: bool) -> str:
        if not self._encoding and data.isascii() and b"\0" not in data:
            return data.decode()
        self._encoding = self._encoding or self._detect(data)
        self._decoder = self._decoder or codecs.getincrementaldecoder(self._encoding)()
        try:
            return self._decoder.decode(data, is_last)
        except UnicodeError:
            raise DataError(
                f"{self._file} is not {self._encoding} text throughout, or is cut short. "
                "Name its encoding with --encoding, or save it as UTF-8."
            ) from None

    def _detect(self, data: bytes) -> str:
        from chardet import EncodingEra, detect

        # A few accents or symbols show no language: £5 would pass for Polish, and ü for Chinese.
        allowed = _WESTERN if len(set(data) - set(range(128))) < 5 else None
        web, size = EncodingEra.MODERN_WEB, len(data)
        guess = detect(data, encoding_era=web, max_bytes=size, include_encodings=allowed)
        if not (found := guess["encoding"]):
            raise DataError(
                f"{self._file} is a binary file, not a table. Save it as CSV, Parquet, Excel, JSON "
                "Lines or ARFF; if it is text, name its encoding with --encoding."
            )
        if (name := codecs.lookup(found).name.replace("ascii", "utf-8")).startswith("utf"):
            return name
        # A file to score is in the code page that the model was fitted on, if that had one.
        return name if self._trained_on[:3] in ("", "utf") else self._trained_on


def lines_of(text: str) -> Iterator[str]:
    """Split at LF, CRLF or CR, keeping the line ends."""
    return io.StringIO(text, newline="")
