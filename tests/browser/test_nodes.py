"""The page of `nodes`: room that no Pod can use, the Pods that hold the rest, and links to a tile."""

import pytest

from tests.browser.test_both_browsers import DESK, PHONE, address, is_on_screen, texts
from tests.support import node, pod


def cluster():
    """Sixteen nodes of 4 cores and 16Gi. n01 is cordoned, n02 is not ready, n03 has no Pod slot, and n04 is full."""
    nodes = [node(f"n{number:02}", "4", "16Gi") for number in range(16)]
    nodes[1]["spec"] = {"unschedulable": True}
    nodes[2]["status"]["conditions"] = [{"type": "Ready", "status": "Unknown"}]
    nodes[3]["status"]["allocatable"]["pods"] = "1"
    sizes = {"n01": [500], "n02": [500], "n03": [500], "n04": [100] * 9 + [2000, 1100]}
    pods = [
        pod(f"{name}-{number}", {"cpu": f"{milli}m"}, phase="Running", nodeName=name)
        for name, millis in sizes.items()
        for number, milli in enumerate(millis)
    ]
    return [*nodes, *pods]


@pytest.mark.parametrize("size", [PHONE, DESK])
def test_room_that_no_pod_can_use_is_not_drawn_as_room(visit_in_both, size):
    page = visit_in_both("nodes", "--state", cluster(), **size)
    marked = "(selector) => [...document.querySelectorAll(selector)].map((i) => [...i.parentNode.children].indexOf(i))"
    assert page.evaluate(marked, "[data-resource=cpu] .unusable") == [1, 2, 3]
    assert page.evaluate(marked, "[data-resource=pods] .h4") == [3]
    for number, word in ((2, "unschedulable"), (3, "unschedulable"), (4, "stranded")):
        page.click(f"[data-resource=cpu] i:nth-child({number})")
        assert texts(page, ".readout .label") == [f"n{number - 1:02}"]
        assert texts(page, ".readout .bar:first-child li") == ["Pods 500m", f"free but {word} 3.5 cores"]
    assert "(7 cores and 32Gi of memory on cordoned or not ready nodes)" in texts(page, ".answer")[0]
    # 64 cores, less 5.5 requested, 3.5 stranded and 7 unschedulable.
    assert "otherwise free 48 cores" in texts(page, "#where-the-capacity-goes li")


def test_the_default_page_shows_which_pods_hold_the_cpu(visit):
    page = visit("nodes", "--state", cluster(), link="#n04")
    names = texts(page, ".current [aria-label='Pods that hold its cpu'] tbody td:nth-child(2)")
    assert (names[:2], len(names)) == (["n04-9", "n04-10"], 8)
    assert "And 3 more, which --pods lists." in texts(page, ".current .note")


def test_the_address_keeps_the_chosen_tile(visit_in_both):
    page = visit_in_both("nodes", "--state", cluster(), **PHONE)
    page.click("[data-resource=memory] i:nth-child(10)")
    page = visit_in_both("nodes", "--state", cluster(), link=address(page), **PHONE)
    assert texts(page, ".readout .label") == ["n09"]
    assert is_on_screen(page, ".tiles .chosen")
    assert address(page) == "#each-node?map=each-node&tile=n09"


def test_a_link_to_a_node_that_is_gone_opens_on_the_fullest(visit):
    page = visit("nodes", "--state", cluster(), link="#each-node?map=each-node&tile=gone")
    assert (texts(page, ".readout .label"), address(page)) == (["n03"], "#each-node")
