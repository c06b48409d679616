"""Sources as they were at a git revision. The checkout and its index are only read."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from podledger.inputs.sources import ReadOptions, read
from podledger.model.errors import InputError, Problem
from podledger.model.finding import Assumption, Fact, assume
from podledger.model.inventory import Inventory

_LINK, _SUBMODULE = "120000", "160000"
_REACH_OUT = ("Chart.yaml", "kustomization.yaml", "kustomization.yml", "Kustomization")
"""These may name any other file of the repository."""
_HOOK_SETTINGS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_BATCH = 500


class _File(NamedTuple):
    mode: str
    id: str
    path: PurePosixPath


def has_chart(sources: Sequence[str]) -> bool:
    paths = [Path(source) for source in sources if source != "-" and os.path.exists(source)]  # noqa: PTH110
    return any(path.suffix == ".tgz" or path.name == "Chart.yaml" or any(path.rglob("Chart.yaml")) for path in paths)


def read_revision(revision: str, sources: Sequence[str], options: ReadOptions) -> tuple[Inventory, list[str]]:
    """What the sources held then, and which of them existed. Files are named `REVISION:path`, as git names them."""
    repository = _Repository(sources[0])
    paths = {source: repository.path_of(source) for source in sources}
    for source in (source for source, path in paths.items() if path is None):
        fix = "with --base, name files or folders of one repository"
        raise InputError([Problem(f"this is not in the git repository at {repository.root}", fix, source)])
    values = {file: repository.path_of(file) for file in options.values}
    files = repository.files(revision)
    wanted = [path for path in (*paths.values(), *values.values()) if path is not None]
    needed = [file for file in files if any(file.path.is_relative_to(p) or p.is_relative_to(file.path) for p in wanted)]
    reaches_out = any(file.mode == _LINK or file.path.name in _REACH_OUT for file in needed)

    with tempfile.TemporaryDirectory(prefix="podledger-") as folder:
        copy = Path(folder).resolve() / (repository.root.name or "repository")
        repository.export(files if reaches_out else needed, copy)
        assumptions = [*_submodules(needed, revision), *_vendor_charts(needed, repository, copy, revision)]
        existed = {source: str(copy / path) for source, path in paths.items() if path and (copy / path).exists()}
        then = [
            str(copy / path) if path and (copy / path).exists() else file
            for file, path in values.items()
            if path is None or (copy / path).exists() or repository.ignores(path)
        ]
        if has_chart(list(existed.values())):
            options = replace(options, values=then)
        else:
            options = replace(options, values=(), settings=())
        inventory = _read_as(revision, copy, list(existed.values()), options)
    inventory.assumptions += assumptions
    return inventory, list(existed)


def _read_as(revision: str, copy: Path, sources: list[str], options: ReadOptions) -> Inventory:
    def named(text: str) -> str:
        return text.replace(f"{copy}{os.sep}", f"{revision}:").replace(str(copy), f"{revision}:.")

    try:
        inventory = read(sources, options)
    except InputError as error:
        raise InputError(
            replace(found, message=named(found.message), file=found.file and named(found.file))
            for found in error.problems
        ) from None
    places = [found.source for found in inventory.objects.values()]
    for source in (*places, *(finding.source for finding in inventory.findings if finding.source)):
        source.document.file = named(source.document.file)
    inventory.findings = [replace(found, message=named(found.message)) for found in inventory.findings]
    inventory.assumptions = [_with_files_named(assumption, named) for assumption in inventory.assumptions]
    return inventory


def _with_files_named(assumption: Assumption, named: Callable[[str], str]) -> Assumption:
    def renamed(fact: Fact) -> Fact:
        if isinstance(fact, tuple):
            return tuple(map(named, fact))
        return named(fact) if isinstance(fact, str) else fact

    return replace(assumption, facts=tuple((name, renamed(fact)) for name, fact in assumption.facts))


def _submodules(files: list[_File], revision: str) -> Iterator[Assumption]:
    for file in (file for file in files if file.mode == _SUBMODULE):
        yield assume("git-submodule", path=str(file.path), revision=revision)


def _vendor_charts(files: list[_File], repository: _Repository, copy: Path, revision: str) -> Iterator[Assumption]:
    """What `helm dependency build` downloads is seldom committed, and a chart does not render without it."""
    for chart in (file.path.parent for file in files if file.path.name == "Chart.yaml"):
        archives = sorted((repository.root / chart / "charts").glob("*.tgz"))
        target = copy / chart / "charts"
        declares = b"dependencies:" in (copy / chart / "Chart.yaml").read_bytes() if archives else False
        if declares and not target.is_symlink() and not any(target.glob("*.tgz")):
            target.mkdir(exist_ok=True)
            for archive in archives:
                shutil.copyfile(archive, target / archive.name)
            yield assume("chart-dependencies", revision=revision, chart=str(chart))


class _Repository:
    def __init__(self, source: str) -> None:
        git = shutil.which("git")
        if git is None:
            raise InputError("--base needs git, which is not on PATH", "install git, or give OLD and NEW")
        self._git = git
        path = Path(source).absolute()
        self.root = next(folder for folder in (path, *path.parents) if os.path.isdir(folder))  # noqa: PTH112
        done = self._run("rev-parse", "--show-toplevel")
        if done.returncode:
            fix = "use --base inside a checkout, or give OLD and NEW"
            raise InputError([Problem(f"git finds no checkout here: {_said(done)}", fix, source)])
        self.root = Path(os.fsdecode(done.stdout.removesuffix(b"\n"))).resolve()

    def path_of(self, source: str) -> PurePosixPath | None:
        """A link in the repository stays one, since it may have led elsewhere at the revision."""
        path = Path(os.path.abspath(source))  # noqa: PTH100
        for found in (Path(os.path.realpath(path.parent), path.name), Path(os.path.realpath(path))):
            if "://" not in source and found.is_relative_to(self.root):
                return PurePosixPath(found.relative_to(self.root).as_posix())
        return None

    def ignores(self, path: PurePosixPath) -> bool:
        return self._run("check-ignore", "--quiet", "--", f"./{path}").returncode == 0

    def files(self, revision: str) -> list[_File]:
        done = self._run("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        if done.returncode or not done.stdout.strip().isalnum():
            fix = "name a branch, a tag or a commit; a shallow clone must fetch it first"
            raise InputError(f'git knows no revision "{revision}"', fix)
        files = []
        for line in self._output("ls-tree", "-r", "-z", "--full-tree", done.stdout.decode().strip()).split(b"\0")[:-1]:
            head, _, name = line.partition(b"\t")
            mode, _, object_id = head.decode().split()
            path = PurePosixPath(os.fsdecode(name))
            if path.is_absolute() or ".." in path.parts:
                raise InputError(f"{revision} holds a path that leaves the repository: {path}", "run git fsck")
            files.append(_File(mode, object_id, path))
        return files

    def export(self, files: list[_File], to: Path) -> None:
        """Blobs as they are stored, so no filter or hook runs. Links come last, so nothing is written through one."""
        blobs = sorted((file for file in files if file.mode != _SUBMODULE), key=lambda file: file.mode == _LINK)
        try:
            for folder in {PurePosixPath(), *(file.path.parent for file in blobs)}:
                (to / folder).mkdir(parents=True, exist_ok=True)
            for file, content in self._contents(blobs):
                if file.mode == _LINK:
                    (to / file.path).symlink_to(self._target(file, os.fsdecode(content)))
                else:
                    (to / file.path).write_bytes(content)
        except OSError as error:
            fix = "check that $TMPDIR is writable and has room"
            raise InputError(f"the revision could not be copied out: {error.strerror}", fix) from None

    def _target(self, link: _File, written: str) -> str:
        """A link out of the repository leads where it does from the checkout."""
        target = os.path.normpath(self.root / link.path.parent / written)
        return written if Path(target).is_relative_to(self.root) else target

    def _contents(self, blobs: list[_File]) -> Iterator[tuple[_File, bytes]]:
        for start in range(0, len(blobs), _BATCH):
            batch = blobs[start : start + _BATCH]
            data, at = self._output("cat-file", "--batch", given="".join(f"{f.id}\n" for f in batch).encode()), 0
            for file in batch:
                end = data.index(b"\n", at)
                size = data[at:end].split()[-1]
                if not size.isdigit():
                    raise InputError(f"git lacks the content of {file.path}", "fetch the revision in full")
                at = end + 1 + int(size) + 1
                yield file, data[end + 1 : at - 1]

    def _output(self, *arguments: str, given: bytes = b"") -> bytes:
        done = self._run(*arguments, given=given)
        if done.returncode:
            raise InputError(f"git {arguments[0]} failed: {_said(done)}", "check the repository with git fsck")
        return done.stdout

    def _run(self, *arguments: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        # Inside a git hook these name the hook's repository, by paths that are relative to another folder.
        environment = {name: value for name, value in os.environ.items() if name not in _HOOK_SETTINGS}
        command = [self._git, "--no-optional-locks", "-C", str(self.root), *arguments]
        try:
            return subprocess.run(command, input=given, capture_output=True, env=environment, check=False)
        except OSError as error:
            raise InputError(f"git could not be run: {error.strerror}", "reinstall it") from None


def _said(done: subprocess.CompletedProcess[bytes]) -> str:
    return done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
