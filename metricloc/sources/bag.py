"""The topics and messages of a ROS 1 or ROS 2 bag in any form, read without ROS."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import zstandard
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from metricloc.errors import MetriclocError
from metricloc.sources.storage import StorageFile, storage_files


@dataclass(frozen=True)
class Topic:
    name: str
    type: str  # as in ROS 2, such as "sensor_msgs/msg/Image"
    count: int


@dataclass(frozen=True)
class _Schema:
    """All that it takes to read the messages of one connection."""

    file: Path
    is_ros1: bool
    definitions: tuple[tuple[str, str], ...]  # type and text; empty for a bag that holds none


@dataclass(frozen=True)
class Message:
    topic: str
    type: str
    time_ns: int  # when the recorder received it
    data: bytes = field(repr=False)
    _schema: _Schema = field(repr=False)

    def decode(self) -> Any:
        """An object with the fields of the message's type."""
        is_ros1 = self._schema.is_ros1
        return self._convert("deserialize_ros1" if is_ros1 else "deserialize_cdr", is_ros1)

    def cdr(self) -> bytes:
        """The bytes that a ROS 2 publisher takes."""
        return bytes(self._convert("ros1_to_cdr", False) if self._schema.is_ros1 else self.data)

    def _convert(self, method: str, ros1_types: bool) -> Any:
        try:
            store = _typestore(self.type, ros1_types, self._schema.definitions)
            return getattr(store, method)(self.data, self.type)
        except Exception as error:  # the generated deserialisers check little by themselves
            cause = " ".join(str(error).split())[:200] or type(error).__name__
            raise MetriclocError(
                f"{self._schema.file}: a message on {self.topic} cannot be read ({cause})"
            ) from None


class Bag:
    """Holds no file open between calls. Closing only frees unpacked copies early."""

    def __init__(self, path: Path, definitions: Mapping[str, str]) -> None:
        self.path = path
        self.notes: list[str] = []
        self.topics: dict[str, Topic] = {}
        self._definitions = tuple(definitions.items())
        self._files: list[tuple[StorageFile, set[str]]] = []
        times: list[int] = []
        for file in map(StorageFile, storage_files(path, self.notes)):
            with file.reader() as reader:
                used = [connection for connection in reader.connections if connection.msgcount]
                times += (reader.start_time, reader.end_time - 1) if used else ()
            self._files.append((file, {connection.topic for connection in used}))
            for connection in used:
                topic = self.topics.get(connection.topic, Topic("", connection.msgtype, 0))
                if topic.type == connection.msgtype:
                    count = topic.count + connection.msgcount
                    self.topics[connection.topic] = Topic(connection.topic, topic.type, count)
            if file.cut:
                self.notes.append(
                    f"{file.path} is truncated; the {sum(c.msgcount for c in used)} messages "
                    "before the cut are read"
                )
        self.start_ns, self.end_ns = min(times, default=0), max(times, default=0)

    def __enter__(self) -> Bag:
        return self

    def __exit__(self, *exception: object) -> None:
        for file, _ in self._files:
            file.close()

    def messages(self, topics: Iterable[str] | None = None) -> Iterator[Message]:
        """Stream the messages of some topics, or of all, in the order of recording."""
        wanted = {name: self.topics[name].type for name in self.topics}
        if topics is not None:
            wanted = {name: wanted[name] for name in topics if name in wanted}
        for file, present in self._files:
            if present.isdisjoint(wanted):
                continue
            with file.reader() as reader:
                chosen = [c for c in reader.connections if wanted.get(c.topic) == c.msgtype]
                schemas = {c.id: self._schema(file, c.msgtype, c.msgdef.data) for c in chosen}
                for source, time_ns, data in reader.messages(chosen) if chosen else ():
                    # CDR starts with a zero byte, so this cannot be an uncompressed message.
                    if not file.is_ros1 and data[:4] == zstandard.FRAME_HEADER:
                        data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
                    yield Message(source.topic, source.msgtype, time_ns, data, schemas[source.id])

    def _schema(self, file: StorageFile, kind: str, text: str) -> _Schema:
        return _Schema(file.path, file.is_ros1, ((kind, text),) if text else self._definitions)


def open_bag(path: str | Path, definitions: Mapping[str, str] | None = None) -> Bag:
    """Open a rosbag2 folder, one of its storage files, or a ROS 1 bag.

    `definitions` maps custom types to the text of their .msg files, for bags that hold none.
    """
    if not Path(path).exists():
        raise MetriclocError(f"{path}: no such file or folder")
    return Bag(Path(path), definitions or {})


@cache
def _standard_types() -> Typestore:
    return get_typestore(Stores.ROS2_HUMBLE)


@cache
def _typestore(kind: str, is_ros1: bool, definitions: tuple[tuple[str, str], ...]) -> Typestore:
    """A store for each type, so that a definition which nobody needs cannot spoil the bag."""
    if not is_ros1 and kind in _standard_types().fielddefs:
        return _standard_types()
    types = {}
    for name, text in definitions:
        if re.search(r"^\s*module \w+", text, re.MULTILINE):
            for part in filter(str.strip, re.split(r"={80}\nIDL: .*\n", text)):
                types.update(get_types_from_idl(part))
        else:
            types.update(get_types_from_msg(text, name))
    if not is_ros1:  # the standard types win: ROS 1's Header has a field more
        types.update(_standard_types().fielddefs)
    if kind not in types:
        raise LookupError(f"the bag holds no definition of {kind}")
    store = get_typestore(Stores.EMPTY)
    store.register(types)
    return store
