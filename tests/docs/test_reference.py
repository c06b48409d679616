import re

from tests.docs.generate import command_reference
from tests.support import ROOT


def test_the_command_reference_is_current():
    assert (ROOT / "docs/reference/commands.md").read_text() == command_reference(), "run make docs"


def test_the_contents_list_every_page():
    linked = set(re.findall(r"\((\w+/[\w-]+\.md)", (ROOT / "docs/README.md").read_text()))
    assert linked == {f"{page.parent.name}/{page.name}" for page in (ROOT / "docs").glob("*/*.md")}
