import re

from podledger.inputs.settings import ArgoCluster, EnvironmentSettings, RenderCommand, Settings
from podledger.model.components import COMPONENTS, FIGURES
from tests.docs.generate import command_reference
from tests.support import ROOT


def test_the_command_reference_is_current():
    assert (ROOT / "docs/reference/commands.md").read_text() == command_reference(), "run make docs"


def test_the_contents_list_every_page():
    linked = set(re.findall(r"\((\w+/[\w-]+\.md)", (ROOT / "docs/README.md").read_text()))
    assert linked == {f"{page.parent.name}/{page.name}" for page in (ROOT / "docs").glob("*/*.md")}


def test_the_settings_page_has_every_key():
    page = (ROOT / "docs/reference/settings.md").read_text()
    keys = set(COMPONENTS)
    for table in (Settings, EnvironmentSettings, ArgoCluster, RenderCommand):
        keys.update(table.__struct_encode_fields__)
    for component in COMPONENTS.values():
        keys.update(name for name in component.settings if not name.endswith(tuple(FIGURES)))
    assert keys - set(re.findall(r"`\[*([a-z-]+)(?:\.NAME)?\]*`", page)) == {"file"}  # `file` is no key.
