"""Telling a truncated video file from a whole one whose header overstates its frames."""

import struct
from pathlib import Path
from typing import BinaryIO

MATROSKA = b"\x1a\x45\xdf\xa3"
ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
FLV_SIZE = b"\0\x08filesize\0"
HEAD_BYTES = 4096


def is_binary(path: Path) -> bool:
    """FFmpeg would take text for a playlist, whatever its name, and read the files that it lists."""
    with path.open("rb") as file:
        return b"\0" in file.read(HEAD_BYTES)


def is_truncated(path: Path, short_of_header: bool) -> bool:
    """Most containers state their size in bytes, AVI its number of frames, and raw and transport streams nothing."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        if head[4:8] == b"ftyp":
            return _mp4_media_end(file, size) > size
        if head.startswith(MATROSKA):
            return _matroska_end(file) > size
    if head.startswith(b"FLV") and len(stated := head.partition(FLV_SIZE)[2]) >= 8:
        return struct.unpack_from(">d", stated)[0] > size
    if head.startswith(b"\x30\x26\xb2\x75"):
        return int.from_bytes(head.partition(ASF_PROPERTIES)[2][24:32], "little") > size
    return short_of_header and head.startswith(b"RIFF")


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
