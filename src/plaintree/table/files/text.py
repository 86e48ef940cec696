"""Bytes become text, a block of whole lines at a time."""

import codecs
from collections.abc import Iterator
from typing import IO

from plaintree.errors import DataError

BLOCK_BYTES = 1 << 23
TAIL_BYTES = 1 << 16  # the last block is never shorter, so that it holds the whole footer

# What Windows, spreadsheets and databases write. Rarer encodings would only be mistaken for them.
_ENCODINGS = [
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp932", "gb18030", "cp949", "cp950", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
]


class Text:
    """Iterates over (block, is the last). The first block that is not ASCII tells the encoding."""

    def __init__(self, stream: IO[bytes], file: str, encoding: str | None) -> None:
        self.file, self.encoding = file, encoding
        self._stream = stream

    def __iter__(self) -> Iterator[tuple[str, bool]]:
        decoder, unfinished, is_first = None, "", True
        for data, is_last in self._chunks():
            if not self.encoding and (not data.isascii() or b"\0" in data):
                self.encoding = self._recognize(data, is_last)
            if self.encoding and not decoder:
                decoder = codecs.getincrementaldecoder(self.encoding)()
            try:
                text = unfinished + (decoder.decode(data, is_last) if decoder else data.decode())
            except UnicodeError:
                raise DataError(
                    f"{self.file} is not {self.encoding} text throughout, or is cut short. "
                    "Name its encoding with --encoding, or save it as UTF-8."
                ) from None
            if is_first:
                text, is_first = text.removeprefix("\ufeff"), False
                self._refuse_binary(text[:4096])
            text = text.removesuffix("\x1a") if is_last else text  # DOS marks a file's end so
            end = len(text) if is_last else text.rfind("\n") + 1 or text.rfind("\r", 0, -1) + 1
            if not end and len(text) > 1 << 26:
                raise DataError(f"{self.file} has a line of more than 64 MB, so it is not a table.")
            unfinished = text[end:]
            if end or is_last:
                yield text[:end], is_last

    @property
    def notes(self) -> tuple[str, ...]:
        if codecs.lookup(self.encoding or "utf-8").name.startswith("utf-8"):
            return ()
        name = str(self.encoding).replace("_", "-")
        return (f"Read the text as {name}; if letters look wrong, set --encoding.",)

    def _chunks(self) -> Iterator[tuple[bytes, bool]]:
        data = self._stream.read(BLOCK_BYTES)
        while len(following := self._stream.read(BLOCK_BYTES)) >= min(TAIL_BYTES, BLOCK_BYTES):
            yield data, False
            data = following
        yield data + following, True

    def _recognize(self, data: bytes, is_last: bool) -> str:
        is_wide = data[:4096].count(0) > len(data[:4096]) // 4
        try:
            codecs.utf_8_decode(data, "strict", is_last)
            if not is_wide:
                return "utf-8"
        except UnicodeDecodeError:
            pass
        from charset_normalizer import from_bytes

        if is_wide or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            telling = data[: 1 << 16]
        else:
            telling = b"\n".join([line for line in data.splitlines() if not line.isascii()][:500])
        matches = from_bytes(telling, cp_isolation=_ENCODINGS, threshold=1.0)
        if not (best := matches.best()):
            raise self._not_text()
        # A few accents fit many code pages equally well, and one is far the commonest.
        for match in matches:
            is_as_good = match.chaos <= best.chaos + 0.02 and match.coherence > best.coherence - 0.2
            if is_as_good and "cp1252" in match.could_be_from_charset:
                return "cp1252"
        return best.encoding

    def _refuse_binary(self, start: str) -> None:
        controls = sum(letter < "\t" or "\x0e" <= letter < "\x1b" for letter in start)
        if controls > max(2, len(start) // 40):
            raise self._not_text()

    def _not_text(self) -> DataError:
        return DataError(
            f"{self.file} is a binary file, not a table that plaintree reads. Save it as CSV, "
            "Parquet, Excel, JSON Lines or ARFF; if it is text, name its encoding with --encoding."
        )
