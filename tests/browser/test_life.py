"""The animation: what is drawn is measured in pixels, against the chart's own axis."""

import pytest
from playwright.sync_api import expect

from podledger.model.quantity import parse
from tests.html.pods import LIVES, SANDBOX_OVERHEAD
from tests.support import ROOT, container, pod, runtime_class

SHOP = ROOT / "examples/shop.yaml"
CHECKOUT = ("explain", SHOP, "--name", "checkout")
_MEASURE = """() => {
  const chart = document.querySelector(".player .chart"), plot = chart.querySelector(".plot").getBoundingClientRect();
  const place = (element) => {
    const { bottom, height, left, right } = element.getBoundingClientRect();
    const shown = getComputedStyle(element).opacity !== "0";
    return shown ? { bottom: plot.bottom - bottom, height, left: left - plot.left, right: plot.right - right } : null;
  };
  const all = (selector, name) => [...chart.querySelectorAll(selector)].map((found) => [name(found), place(found)]);
  const parts = [".floor", ".of-init", ".of-run", ".idle", ".naive", ".charged"];
  return {
    ticks: all(".ticks div", (tick) => tick.textContent).filter(([text]) => text),
    boxes: Object.fromEntries(all(".box", (box) => box.title.split(" ")[0])),
    parts: Object.fromEntries(parts.map((selector) => [selector, place(chart.querySelector(selector))])),
  };
}"""


class Drawing:
    def __init__(self, page):
        found = page.evaluate(_MEASURE)
        self.places = found["boxes"] | found["parts"]
        text, tick = found["ticks"][-1]
        self.pixel = parse(text) / tick["bottom"]

    def has(self, name, bottom, height=0):
        place = self.places[name]
        drawn = (place["bottom"] * self.pixel, place["height"] * self.pixel)
        assert drawn == pytest.approx((bottom, height), abs=self.pixel), name

    def has_if_any(self, name, bottom, height):
        if height:
            self.has(name, bottom, height)
        else:
            assert self.places[name] is None


def step(page):
    return page.locator(".chart:visible").get_attribute("data-step")


@pytest.mark.parametrize(("name", "width"), [*((name, 1440) for name in LIVES), ("twelve init containers", 390)])
def test_each_step_draws_its_figure(visit, name, width):
    life = LIVES[name]
    page = visit("explain", [life.pod, runtime_class(overhead=SANDBOX_OVERHEAD)], width=width)

    def after_next():
        page.keyboard.press("ArrowRight")
        return Drawing(page)

    drawing, pile = Drawing(page), 0
    for container_name, (_, height) in life.boxes.items():
        drawing.has(container_name, pile, height)
        pile += height
    drawing.has(".naive", life.naive)
    assert [part for part in (".floor", ".of-init", ".of-run", ".charged", ".idle") if drawing.places[part]] == []

    page.locator(".chart").focus()
    drawing = after_next()
    drawing.has_if_any(".floor", 0, life.overhead)
    for container_name, place in life.boxes.items():
        drawing.has(container_name, *place)
    after_next().has_if_any(".of-init", life.overhead, life.init)
    after_next().has(".of-run", life.overhead, life.run)
    drawing = after_next()
    drawing.has(".charged", life.charged)
    assert (drawing.places[".charged"]["left"], drawing.places[".charged"]["right"]) == (0, 0)
    after_next().has_if_any(".idle", life.overhead + life.run, life.idle)


def test_a_sidecar_runs_from_its_start_to_the_end(visit):
    places = Drawing(visit("explain", LIVES["sidecars first and between"].pod)).places
    lefts = [places[name]["left"] for name in ("s", "x", "t", "y", "a")]
    assert lefts == sorted(set(lefts))
    assert [name for name in "sxtya" if places[name]["right"] < 1] == ["s", "t", "a"]


def test_captions_carry_the_pods_names_and_numbers(visit):
    page = visit(*CHECKOUT)
    for words in ("warm-cache (300m)", "sandboxed adds 250m", "migrate (800m)", "650m", "1050m", "150m"):
        expect(page.locator(".caption")).to_contain_text(words)
        page.get_by_label("Next", exact=True).dispatch_event("click")
    assert step(page) == "idle"
    page.get_by_label("Back").click()
    assert step(page) == "charge"
    page.keyboard.press("ArrowLeft")
    assert step(page) == "run"


def test_play_pause_and_replay(visit):
    page = visit(*CHECKOUT, clock=True)
    page.get_by_role("button", name="Play").click()
    page.clock.run_for(1500)
    assert step(page) == "overhead"
    page.get_by_role("button", name="Pause").click()
    page.clock.run_for(60_000)
    assert step(page) == "overhead"
    page.get_by_role("button", name="Play").click()
    page.clock.run_for(60_000)
    assert step(page) == "idle"
    page.get_by_role("button", name="Replay").click()
    assert step(page) == "containers"


def test_switches_and_a_link_to_the_step(visit):
    app = container("app", {"cpu": "1", "memory": "1Gi"}, {"memory": "3Gi"})
    objects = [pod("first", {"cpu": "1"}), pod("second", containers=[app])]
    page = visit("show", objects)
    page.get_by_role("link", name="pod/second").click()
    page.get_by_role("button", name="memory", exact=True).click()
    expect(page.locator(".verdict:visible")).to_contain_text("charged 1Gi")
    page.get_by_role("button", name="limits").click()
    link = page.get_by_role("link", name="Step 5").get_attribute("href")

    page = visit("show", objects, link=link)
    assert step(page) == "charge"
    expect(page.locator(".current .charged")).to_have_text("limit3Gi")
    expect(page.locator(".chart:visible")).to_be_in_viewport()


def test_limits_are_drawn_to_scale(visit):
    page = visit(*CHECKOUT, link="#deployment-shop-checkout?resource=memory&side=limits&step=5")
    Drawing(page).has(".charged", parse("632Mi"))


@pytest.mark.parametrize("link", ["#nothing?step=3", "#deployment-shop-checkout?step=x&resource=%&side=", "#%"])
def test_a_bad_link_still_opens_the_page(visit, link):
    assert step(visit(*CHECKOUT, link=link)) == "containers"


@pytest.mark.parametrize(("wish", "moves"), [("reduce", False), ("no-preference", True)])
def test_motion_follows_the_readers_wish(visit, wish, moves):
    page = visit(*CHECKOUT, reduced_motion=wish)
    press = "() => { document.querySelector('.next').click(); return document.getAnimations().length > 0; }"
    assert page.evaluate(press) is moves
