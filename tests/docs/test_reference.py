import re

from tests.docs.generate import command_reference
from tests.support import ROOT


def test_the_command_reference_is_current():
    assert (ROOT / "docs/reference/commands.md").read_text() == command_reference(), "run make docs"


def test_the_readme_lists_every_page():
    linked = set(re.findall(r"\(docs/\w+/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert linked == {page.name for page in (ROOT / "docs").rglob("*.md")}
