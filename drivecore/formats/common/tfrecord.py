"""The TFRecord container, read without TensorFlow."""

import struct
from collections.abc import Iterator
from pathlib import Path

import google_crc32c

MAX_RECORD_BYTES = 20_000_000

_HEADER = struct.Struct("<QI")  # The payload's length, and that length's checksum.
_FOOTER = struct.Struct("<I")  # The payload's checksum.


def records(path: Path) -> Iterator[bytes]:
    """Yields each record's payload, holding one at a time.

    Raises:
        ValueError: On reaching a record that is cut short, damaged or too large.
    """
    with path.open("rb") as file:
        while header := file.read(_HEADER.size):
            where = f"the record at byte {file.tell() - len(header)}"
            if len(header) < _HEADER.size:
                raise ValueError(f"is cut short in {where}")
            length, checksum = _HEADER.unpack(header)
            if checksum != masked_crc(header[:8]):
                raise ValueError(f"is damaged, compressed or not a TFRecord file, from {where}")
            if length > MAX_RECORD_BYTES:
                raise ValueError(f"{where} is over the limit of {MAX_RECORD_BYTES / 1e6:.0f} MB")
            payload, footer = file.read(length), file.read(_FOOTER.size)
            if len(footer) < _FOOTER.size:
                raise ValueError(f"is cut short in {where}")
            if _FOOTER.unpack(footer)[0] != masked_crc(payload):
                raise ValueError(f"is damaged: {where} fails its checksum")
            yield payload


def masked_crc(data: bytes) -> int:
    """Returns the format's checksum: CRC-32C, rotated and offset."""
    crc = int(google_crc32c.value(data))
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF
