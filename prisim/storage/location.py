"""Places in a folder or on S3, whose files appear whole or not at all."""

import json
import os
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import fs

from prisim.errors import InputError, JobError

S3 = "s3://"
PARTIAL_SUFFIX = ".partial"
ABANDONED_AFTER_S = 600


class StorageError(JobError):
    """Storage is full, unreachable or refuses access."""


@cache
def _bucket(name: str) -> fs.FileSystem:
    # Credentials come from the environment: keys given here would be pickled to workers.
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    # A delayed open lets a small file go in one request, where a multipart upload takes three.
    options = "?allow_delayed_open=true" + (f"&region={region}" if region else "")
    return fs.FileSystem.from_uri(S3 + name + options)[0]


@dataclass(frozen=True)
class Location:
    """An absolute path or an `s3://` address: a plain string, so it travels to any worker."""

    uri: str

    @classmethod
    def of(cls, place: "str | os.PathLike[str] | Location") -> "Location":
        text = str(place)
        if "://" not in text:
            return cls(os.path.abspath(os.path.expanduser(text)))
        if not text.startswith(S3):
            raise InputError(f"Storage is a folder or s3://, not {text.partition('://')[0]}://.")
        if "?" in text or {":", "@"} & {*text.split("/")[2]}:
            # The address is not repeated, since it may hold a secret.
            raise InputError(
                "Write S3 storage as s3://BUCKET/PATH. Credentials and the endpoint go in "
                "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL."
            )
        return cls(text.rstrip("/"))

    def __str__(self) -> str:
        return self.uri

    def __truediv__(self, name: str) -> "Location":
        return Location(f"{self.uri}/{name}")

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    @property
    def parent(self) -> "Location":
        return Location(self.uri.rpartition("/")[0])

    @property
    def is_local(self) -> bool:
        return not self.uri.startswith(S3)

    @property
    def path(self) -> str:
        """The path within `filesystem`."""
        return self.uri.removeprefix(S3)

    @property
    def filesystem(self) -> fs.FileSystem:
        return fs.LocalFileSystem() if self.is_local else _bucket(self.path.partition("/")[0])

    @contextmanager
    def reaching(self, action: str) -> Iterator[None]:
        """Turn the file system's errors into ones that name this place."""
        try:
            yield
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else str(error)
            missing = isinstance(error, FileNotFoundError) and action == "read"
            raise (InputError if missing else StorageError)(
                f"Cannot {action} {self}: {cause.rstrip('.')}."
            ) from None

    def info(self) -> fs.FileInfo:
        with self.reaching("reach"):
            return self.filesystem.get_file_info(self.path)

    def exists(self) -> bool:
        return bool(self.info().type != fs.FileType.NotFound)

    def _entries(self) -> list[fs.FileInfo]:
        if self.info().is_file:
            raise InputError(f"{self} is a file, where a folder is needed.")
        with self.reaching("list"):
            return self.filesystem.get_file_info(fs.FileSelector(self.path, allow_not_found=True))

    def names(self) -> list[str]:
        """What the folder holds, sorted, without hidden or half-written files."""
        return sorted(e.base_name for e in self._entries() if not e.base_name.startswith("."))

    def folders(self) -> list["Location"]:
        inner = {e.base_name for e in self._entries() if e.type == fs.FileType.Directory}
        return [self / name for name in sorted(inner) if not name.startswith(".")]

    def read(self) -> pa.Buffer:
        with self.reaching("read"), self.filesystem.open_input_file(self.path) as stream:
            return stream.read_buffer()

    def read_json(self) -> Any:
        content = self.read().to_pybytes()
        try:
            return json.loads(content)
        except ValueError as error:
            raise InputError(f"{self} is damaged: {error}.") from None

    def write(self, content: bytes | memoryview | pa.Buffer) -> None:
        """Replace the file in one step. It is on the disk before it has its name."""
        with self.reaching("write"):
            if not self.is_local:
                # An S3 object appears only when its upload completes.
                with self.filesystem.open_output_stream(self.path, compression=None) as stream:
                    stream.write(content)
                return
            target = Path(self.path)
            target.parent.mkdir(parents=True, exist_ok=True)
            partial = target.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
            try:
                with partial.open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                    if sys.platform == "linux":
                        # Reusing a few pages of the cache is quicker than filling all of memory.
                        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)

    def write_json(self, value: Any) -> None:
        self.write((json.dumps(value, indent=1, allow_nan=False) + "\n").encode())

    def remove(self) -> None:
        """Delete the file or folder, if it is there."""
        with self.reaching("delete"), suppress(FileNotFoundError):
            if self.info().type == fs.FileType.Directory:
                self.filesystem.delete_dir(self.path)
            else:
                self.filesystem.delete_file(self.path)

    def remove_abandoned_files(self) -> None:
        """Delete what killed writers left. A recent file may belong to a writer that lives."""
        for entry in self._entries():
            partial = entry.base_name.startswith(".") and entry.base_name.endswith(PARTIAL_SUFFIX)
            if partial and time.time() - entry.mtime_ns / 1e9 > ABANDONED_AFTER_S:
                (self / entry.base_name).remove()


@dataclass(frozen=True)
class Within:
    """As an attribute of a class that has a `folder`, the place of this name in that folder."""

    name: str

    def __get__(self, owner: Any, kind: object = None) -> Location:
        return Location(f"{owner.folder}/{self.name}")
