"""What the adapters share in one run."""

from __future__ import annotations

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from podledger.inputs.expand.render_cache import RenderCache
from podledger.inputs.feeds import small_text
from podledger.inputs.folders import folder_files, real
from podledger.inputs.read_options import ReadOptions
from podledger.inputs.system.scratch import writing_to_scratch
from podledger.model.inventory import Inventory

if TYPE_CHECKING:
    from podledger.inputs.expand.deferring import Leaves

T = TypeVar("T")


class RenderWorkspace:
    """A temporary folder, since nothing is written into the user's tree, and results that are worked out once.

    Safe to use from several threads.
    """

    def __init__(self, render_cache: RenderCache) -> None:
        self.render_cache = render_cache
        self._texts: dict[Path, str] = {}
        self._digests: dict[Path, bytes] = {}
        self._temporary: tempfile.TemporaryDirectory[str] | None = None
        self._results: dict[Hashable, Future[Any]] = {}
        self._lock = Lock()

    def __enter__(self) -> RenderWorkspace:
        return self

    def __exit__(self, *_: object) -> None:
        if self._temporary:
            self._temporary.cleanup()

    def once(self, key: Hashable, work: Callable[[], T]) -> T:
        """A second caller waits for the first, and gets the same result or exception."""
        with self._lock:
            is_first = key not in self._results
            result: Future[T] = self._results.setdefault(key, Future())
        if is_first:
            try:
                result.set_result(work())
            except BaseException as error:
                result.set_exception(error)
        return result.result()

    def text(self, file: Path) -> str:
        """Empty if it cannot be read, or is too large to look through."""
        if file not in self._texts:
            self._texts[file] = small_text(file) or ""
        return self._texts[file]

    def digest(self, path: Path) -> bytes:
        """Of a file's content, or of the names and the contents of a folder's files."""
        if path not in self._digests:
            if path.is_dir():
                named = (os.fsencode(file.relative_to(path)) + b"\0" + self.digest(file) for file in folder_files(path))
                self._digests[path] = hashlib.sha256(b"folder" + b"".join(named)).digest()
            else:
                with path.open("rb") as content:
                    self._digests[path] = hashlib.file_digest(content, "sha256").digest()
        return self._digests[path]

    def holds(self, path: Path) -> bool:
        return self._temporary is not None and path.is_relative_to(real(Path(self._temporary.name)))

    def without_temporary_paths(self, text: str) -> str:
        if self._temporary is None:
            return text
        folder = re.escape(os.path.realpath(self._temporary.name))
        return re.sub(rf"(\.\./)*{folder}/\w+/?(chart/)?", "", text)

    def new_folder(self) -> Path:
        """Only this user may read it."""
        with self._lock, writing_to_scratch("what is rendered"):
            self._temporary = self._temporary or tempfile.TemporaryDirectory(prefix="podledger-")
            return Path(os.path.realpath(tempfile.mkdtemp(dir=self._temporary.name)))

    def file(self, content: bytes) -> Path:
        """The same content gets the same path, so that commands which are alike look alike."""

        def write() -> Path:
            path = self.new_folder() / "content.yaml"
            with writing_to_scratch("what is rendered"):
                path.write_bytes(content)
            self._digests[path] = digest
            return path

        digest = hashlib.sha256(content).digest()
        return self.once(("file", digest), write)


def as_yaml(value: Any) -> bytes:
    """JSON is YAML to every tool, and no string in it can be taken for a number."""
    return json.dumps(value, ensure_ascii=False, sort_keys=True).encode(errors="replace") + b"\n"


class Context(NamedTuple):
    """What one root is rendered with."""

    workspace: RenderWorkspace
    options: ReadOptions
    state: Inventory
    is_excluded: Callable[[Path, Path], bool]
    """Takes a path and its source folder."""
    leaves: Leaves
