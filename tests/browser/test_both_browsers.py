"""What a reader does first, in Chromium and in Firefox, on a phone and at a desk."""

import pytest

from podledger.render.html import body
from tests.html.answers import ANSWERS, UNCOUNTED, cluster
from tests.html.commands import COMMANDS
from tests.support import container, node, pod, pod_spec, workload

PHONE, DESK = {"width": 390, "height": 660}, {"width": 1280, "height": 720}
_FRAMES = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => done(0))))"
_TEXTS = """(selector) => [...document.querySelectorAll(selector)]
  .filter((element) => element.checkVisibility()).map((element) => element.textContent.trim())"""
_ON_SCREEN = """(selector) => {
  const { top, bottom, left, right } = document.querySelector(selector).getBoundingClientRect();
  const below = document.querySelector("header").getBoundingClientRect().bottom;
  return bottom > top && top >= below - 1 && bottom <= innerHeight + 1 && left >= 0 && right <= innerWidth;
}"""
_HIDDEN_CELLS = """() => [...document.querySelectorAll("td")].filter((cell) => {
  if (!cell.checkVisibility() || cell.closest(".findings")) return false;
  const place = cell.getBoundingClientRect(), frame = cell.closest(".scroll").getBoundingClientRect();
  const isCut = place.right > frame.right + 1 || cell.scrollWidth > cell.clientWidth + 3;
  return isCut || getComputedStyle(cell).position !== "static";
}).map((cell) => cell.textContent)"""


def texts(page, selector):
    page.evaluate(_FRAMES)
    return page.evaluate(_TEXTS, selector)


def is_on_screen(page, selector):
    page.evaluate(_FRAMES)
    return page.evaluate(_ON_SCREEN, selector)


def address(page):
    page.evaluate(_FRAMES)
    return page.evaluate("() => location.hash")


def step(page):
    page.evaluate(_FRAMES)
    return page.evaluate("() => document.querySelector('.current .chart').dataset.step")


@pytest.mark.parametrize("name", ANSWERS)
def test_the_first_screen_has_the_answer_and_no_cell_is_out_of_sight(visit_in_both, name):
    command, words = ANSWERS[name]
    page = visit_in_both(*command, **PHONE)
    for size in (PHONE, DESK):
        page.set_viewport_size(size)
        (answer,) = texts(page, ".answer")
        assert [each for each in words if each not in answer] == []
        assert is_on_screen(page, ".answer")
        assert page.evaluate(_HIDDEN_CELLS) == []
        assert page.evaluate("() => document.documentElement.scrollWidth") <= size["width"]


@pytest.mark.parametrize(("name", "title"), [("nodes", "n07"), ("quota", "Namespace team-7")])
def test_the_details_open_on_the_worst(visit_in_both, name, title):
    page = visit_in_both(*ANSWERS[name][0], **PHONE)
    assert texts(page, ".current h2") == [title]
    page.click(".answer a")
    assert is_on_screen(page, ".deck > .tools")


def test_a_stacked_value_stands_beside_its_own_title(visit_in_both):
    page = visit_in_both("show", workload("web", pod_spec({"cpu": "250m", "memory": "180Mi"}), replicas=2), **PHONE)
    pairs = """() => [...document.querySelectorAll("#workloads tbody td")]
      .map((cell) => [cell.dataset.title, cell.textContent, getComputedStyle(cell, "::before").content !== "none"])"""
    shown = page.evaluate(pairs)
    assert ["Pod memory", "180Mi", True] in shown and ["Total memory", "360Mi", True] in shown
    page.set_viewport_size(DESK)
    assert "Pod memory" in texts(page, "#workloads th")


def test_what_was_not_counted_is_in_the_table_and_the_search(visit_in_both):
    page = visit_in_both("show", UNCOUNTED)
    page.type("#workloads input", "nightly")
    assert texts(page, "#workloads tbody a") == ["workflow/nightly (not counted)"]
    page.click("#workloads tbody a")
    assert "Not counted" in texts(page, ".current")[0]


def test_a_tile_and_its_readout_are_on_the_screen_together(visit_in_both):
    page = visit_in_both("nodes", cluster(150), **PHONE)
    for number in (3, 140):
        page.click(f".tiles[data-resource=cpu] i:nth-child({number})")
        assert is_on_screen(page, ".readout") and is_on_screen(page, ".tiles .chosen")
        uncovered = """() => document.querySelector(".tiles .chosen").getBoundingClientRect().bottom
          <= document.querySelector(".readout").getBoundingClientRect().top"""
        assert page.evaluate(uncovered)
    assert texts(page, ".readout .label") == [sorted(f"n{number:02}" for number in range(150))[139]]


def test_stranded_room_is_not_painted_as_taken(visit_in_both):
    page = visit_in_both("nodes", cluster())
    heat = "(name) => document.querySelector(`.tiles[data-resource=${name}] .chosen`).classList[0]"
    # 97% is in the band from 90%, and 35% in the one from 25%. 120Gi less 42Gi is free.
    assert (page.evaluate(heat, "cpu"), page.evaluate(heat, "memory")) == ("h4", "h1")
    assert texts(page, ".readout .bar:last-child li") == ["Pods 42Gi", "free but stranded 78Gi"]


def test_containers_stay_under_their_pod(visit_in_both):
    def of(number):
        containers = [container(f"{role}-of-{number}", {"cpu": f"{number}m"}) for role in ("app", "helper")]
        return pod(f"p{number:02}", containers=containers, phase="Running", nodeName="n1")

    page = visit_in_both("nodes", [node(), *map(of, range(1, 41))], "--containers")
    table = ".current [aria-label='Pods on n1']"
    page.click(f"{table} th:nth-child(3) button")
    names = texts(page, f"{table} tbody td:nth-child(2)")
    assert names == [name for n in range(40, 20, -1) for name in (f"p{n}", f"- app-of-{n}", f"- helper-of-{n}")]
    page.type(".current [aria-label='Search Pods on n1']", "helper-of-17")
    assert texts(page, f"{table} tbody td:nth-child(2)") == ["p17", "- app-of-17", "- helper-of-17"]


def test_a_column_of_the_nodes_table_holds_one_resource(visit_in_both):
    free = {"a": ("2", "64Gi"), "b": ("16", "4Gi"), "c": ("8", "16Gi")}
    page = visit_in_both("nodes", [node(name, *size) for name, size in free.items()])
    titles = texts(page, "#nodes th")
    for title, order in (("CPU free", ["b", "c", "a"]), ("Memory free", ["a", "c", "b"])):
        page.click(f"#nodes th:nth-child({titles.index(title) + 1}) button")
        assert texts(page, "#nodes tbody a") == order


def test_the_address_keeps_the_charts_step(visit_in_both):
    checkout, state = "deployment-shop-checkout", "resource=memory&side=requests&step=5"
    page = visit_in_both(*COMMANDS["show"])
    page.click(".current .choice button:nth-child(2)")
    page.click(".current .steps li:nth-child(5) a")
    page.click("[aria-label='Next details']")
    assert address(page) == "#deployment-shop-web"
    page.click(f"#workloads a[href='#{checkout}']")
    assert (address(page), step(page)) == (f"#{checkout}?{state}", "charge")
    page.click("nav a[href='#workloads']")
    assert address(page) == f"#workloads?details={checkout}&{state}"

    page = visit_in_both(*COMMANDS["show"], link=address(page))
    assert (step(page), texts(page, ".current .charged b")) == ("charge", ["696Mi"])
    assert is_on_screen(page, "#workloads h2")


def test_the_address_keeps_the_chosen_details(visit_in_both):
    page = visit_in_both(*COMMANDS["show"])
    page.click("[aria-label='Next details']")
    page.click("nav a[href='#workloads']")
    page = visit_in_both(*COMMANDS["show"], link=address(page))
    assert texts(page, ".current h2") == ["Deployment shop/web"]


def test_choosing_limits_keeps_the_resource(visit_in_both):
    page = visit_in_both("show", pod("web", {"cpu": "1", "memory": "1Gi"}, {"memory": "3Gi"}))
    page.evaluate("() => document.querySelector('.current .choice + .choice button:last-child').click()")
    assert texts(page, ".current [aria-pressed=true]") == ["cpu", "requests"]
    assert texts(page, ".current .absent") == ["This Pod has no cpu limit."]


def test_each_row_of_a_change_opens_its_details(visit_in_both):
    old = [workload("kept", pod_spec({"cpu": "1"})), workload("gone", pod_spec({"cpu": "2"}))]
    new = [workload("kept", pod_spec({"cpu": "3"})), workload("new", pod_spec({"cpu": "4"}))]
    page = visit_in_both("diff", old, new)
    names = texts(page, "#change-in-requests tbody a")
    assert sorted(names) == ["deploy/gone", "deploy/kept", "deploy/new"]
    for number, name in enumerate(names, 1):
        page.click(f"#change-in-requests tbody tr:nth-child({number}) a")
        assert texts(page, ".current h2") == [name.replace("deploy/", "Deployment default/")]


def test_paper_gets_every_workload_and_the_screen_stays_as_it_was(visit_in_both, monkeypatch):
    monkeypatch.setattr(body, "WRITTEN_OUT", 0)
    page = visit_in_both("show", [workload(f"web-{n}", pod_spec({"cpu": f"{n}m"})) for n in range(1, 41)])
    announce = "(name) => { dispatchEvent(new Event(name)); }"
    page.evaluate(announce, "beforeprint")
    assert texts(page, ".card .charged b") == [f"{n}m" for n in range(1, 41)]
    assert len(texts(page, "#workloads tbody a")) == 40
    page.evaluate(announce, "afterprint")
    assert (len(texts(page, ".card")), len(texts(page, "#workloads tbody a")), step(page)) == (1, 20, "containers")
