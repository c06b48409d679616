import pytest

from tests.html.commands import COMMANDS


@pytest.mark.parametrize(("width", "height"), [(1440, 800), (390, 844)])
def test_the_first_screen_has_the_largest_saving_and_the_nodes(visit, width, height):
    page = visit(*COMMANDS["rightsize"], width=width, height=height)
    for name, text in (("Largest saving", "sts/db frees 4.058 cores"), ("Nodes", "3 → 2")):
        tile = page.locator(".headline dl > div", has_text=name)
        box = tile.bounding_box()
        assert text in tile.inner_text() and box["y"] + box["height"] <= height
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_name_opens_its_details_which_start_on_the_container_at_fault(visit):
    page = visit(*COMMANDS["rightsize"])
    assert page.locator(".deck").count() == 1
    assert page.locator(".card.current h3").first.inner_text() == "container app"
    page.locator("#too-high").get_by_role("link", name="sts/db").first.click()
    assert page.locator(".card.current").get_attribute("id") == "statefulset-shop-db"
