"""Reads an MCAP file that was cut short, and so has no index, from its start up to the cut."""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Collection, Iterator
from io import SEEK_END, BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Message, Schema

_MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")  # opcode, length
_CHUNK = struct.Struct("<28xI")  # times, size and checksum, then the length of the codec's name


class Definition(NamedTuple):
    data: str


class Connection(NamedTuple):
    id: int
    topic: str
    msgtype: str
    msgdef: Definition
    msgcount: int


def is_cut(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(len(_MAGIC))
        size = file.seek(0, SEEK_END)
        file.seek(max(size - len(_MAGIC), len(_MAGIC)))
        return _MAGIC.startswith(head) and file.read() != _MAGIC


class CutMcap:
    """Offers as much of a rosbags reader as `Bag` uses."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._size = _written(path)
        self.start_time, self.end_time = 2**63 - 1, 0
        schemas, channels = {}, {}
        counts: Counter[int] = Counter()
        for record in self._records():
            if isinstance(record, Schema):
                schemas[record.id] = record
            elif isinstance(record, Channel):
                channels[record.id] = record
            else:
                counts[record.channel_id] += 1
                self.start_time = min(self.start_time, record.log_time)
                self.end_time = max(self.end_time, record.log_time + 1)
        self.connections = [
            Connection(key, c.topic, schema.name, Definition(schema.data.decode()), counts[key])
            for key, c in channels.items()
            if (schema := schemas.get(c.schema_id))
        ]

    def messages(
        self, connections: Collection[Connection]
    ) -> Iterator[tuple[Connection, int, bytes]]:
        wanted = {connection.id: connection for connection in connections}
        for record in self._records():
            if isinstance(record, Message) and record.channel_id in wanted:
                yield wanted[record.channel_id], record.log_time, record.data

    def _records(self) -> Iterator[Schema | Channel | Message]:
        with self.path.open("rb") as file:
            file.seek(len(_MAGIC))
            yield from _walk(file, self._size)


def _written(path: Path) -> int:
    """The file's size without the zeros that a power cut leaves, which would pass for pixels."""
    with path.open("rb") as file:
        end = file.seek(0, SEEK_END)
        while end:
            start = file.seek(max(end - 2**20, 0))
            if block := file.read(end - start).rstrip(b"\0"):
                return start + len(block)
            end = start
    return 0


def _walk(stream: BinaryIO, size: int) -> Iterator[Schema | Channel | Message]:
    """The mcap package's own reader drops the whole of the last chunk, often seconds of video."""
    while len(head := stream.read(_RECORD.size)) == _RECORD.size:
        opcode, length = _RECORD.unpack(head)
        if opcode in (0, Opcode.DATA_END):
            return
        body = stream.read(min(length, max(size - stream.tell(), 0)))
        if opcode == Opcode.CHUNK:
            records = _unpack_chunk(body)
            yield from _walk(BytesIO(records), len(records))
        elif len(body) < length:
            return
        elif opcode == Opcode.MESSAGE:
            yield Message.read(ReadDataStream(BytesIO(body)), length)
        elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL):
            kind = Schema if opcode == Opcode.SCHEMA else Channel
            yield kind.read(ReadDataStream(BytesIO(body)))


def _unpack_chunk(body: bytes) -> bytes:
    try:
        name_end = _CHUNK.size + _CHUNK.unpack_from(body)[0]
        codec, packed = body[_CHUNK.size : name_end], body[name_end + 8 :]
        if codec == b"zstd":
            return zstandard.ZstdDecompressor().decompressobj().decompress(packed)
        if codec == b"lz4":
            return bytes(lz4.frame.LZ4FrameDecompressor().decompress(packed))
    except (struct.error, zstandard.ZstdError, RuntimeError):
        return b""
    return packed
