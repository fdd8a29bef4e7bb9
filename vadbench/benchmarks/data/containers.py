"""Telling a truncated video file from a whole one whose header overstates its frames."""

from pathlib import Path
from typing import BinaryIO

MATROSKA = b"\x1a\x45\xdf\xa3"
# AVI, Flash and Windows Media state a duration. Transport and raw streams promise nothing.
WITH_DURATION = (b"RIFF", b"FLV", b"\x30\x26\xb2\x75")


def is_truncated(path: Path, short_of_header: bool) -> bool:
    """MP4 and Matroska state their size in bytes. For others, go by whether the frames last as long as stated."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(8)
        if head[4:] == b"ftyp":
            return _mp4_media_end(file, size) > size
        if head.startswith(MATROSKA):
            return _matroska_end(file) > size
    return short_of_header and head.startswith(WITH_DURATION)


def _mp4_media_end(file: BinaryIO, size: int) -> int:
    position = media_end = 0
    while position + 8 <= size:
        file.seek(position)
        box = file.read(16)
        length = int.from_bytes(box[8:] if box[:4] == b"\0\0\0\1" else box[:4])
        if length < 8:
            break
        position += length
        if box[4:8] in (b"mdat", b"moof"):
            media_end = position
    return media_end


def _matroska_end(file: BinaryIO) -> int:
    position = 0
    for _element in ("header", "segment"):
        file.seek(position + 4)
        field = file.read(8).ljust(8, b"\0")
        width = 9 - field[0].bit_length()
        unknown = (1 << 7 * width) - 1  # What a live recording gives.
        length = int.from_bytes(field[:width]) & unknown
        if width > 8 or length == unknown:
            return 0
        position += 4 + width + length
    return position
