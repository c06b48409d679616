"""A hook of MkDocs that lays the site out as the repository is, so that one link works in both."""

import os
import re
from pathlib import Path

from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]
LOCAL_LINK = re.compile(r"\]\((?!https?:|#)([^)#]+)")


def on_files(files, config):
    """Publishes the README, the docs, and every file of the repository that they link to."""
    theme_files = [file for file in files if file.src_dir != config.docs_dir]
    published = set()
    waiting = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    while waiting:
        path = waiting.pop()
        if path in published or not path.is_file():
            continue
        published.add(path)
        if path.suffix == ".md":
            links = LOCAL_LINK.findall(path.read_text("utf-8"))
            waiting += [Path(os.path.normpath(path.parent / link)) for link in links]
    names = sorted(path.relative_to(ROOT).as_posix() for path in published)
    return Files([*theme_files, *(File(name, str(ROOT), config.site_dir, config.use_directory_urls) for name in names)])
