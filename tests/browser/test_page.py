"""Tables, details, heat maps and the page as a whole."""

import pytest
from playwright.sync_api import expect

from podledger.render.html import body
from tests.html.commands import COMMANDS
from tests.support import ROOT, container, node, pod, pod_spec, resource_quota, workload

MARKUP = "<img src=x onerror=alert(1)></script></noscript><!--&amp;"
# As text, 900Mi would sort above 10Gi.
MEMORY = {7: "10Gi", 41: "2Gi", 20: "900Mi"}
FIFTY = [workload(f"web-{n}", pod_spec({"cpu": f"{n + 1}m", "memory": MEMORY.get(n, "1Mi")})) for n in range(50)]


def names(page):
    return page.locator("#workloads tbody a:visible").all_inner_texts()


@pytest.mark.parametrize("name", COMMANDS)
def test_every_page_fits_a_phone_and_a_desk(visit, name):
    page = visit(*COMMANDS[name], width=390)
    for width in (390, 1440):
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") == width
    expect(page.locator("html")).to_have_attribute("data-ready", "")


def test_the_policy_stops_what_the_page_did_not_bring(visit):
    page = visit(*COMMANDS["show"])
    blocked = page.evaluate("""() => new Promise((done) => {
      addEventListener("securitypolicyviolation", (event) => done(event.effectiveDirective));
      new Image().src = "beside.png";
    })""")
    assert blocked == "img-src"
    page.evaluate("0")
    assert visit.complaints, "a console message must fail the other tests"
    page.close()
    visit.complaints.clear()


def test_search_sort_and_pages(visit):
    page = visit("show", FIFTY)
    table = page.locator("#workloads")
    assert names(page) == [f"deploy/web-{n}" for n in range(20)]
    table.get_by_label("Next rows").click()
    assert names(page) == [f"deploy/web-{n}" for n in range(20, 40)]
    table.get_by_role("button", name="Pod memory").press("Enter")
    assert names(page)[:3] == ["deploy/web-7", "deploy/web-41", "deploy/web-20"]
    table.get_by_role("button", name="Pod memory").press("Enter")
    table.get_by_role("button", name="All").click()
    assert (len(names(page)), names(page)[-1]) == (50, "deploy/web-7")
    table.get_by_role("searchbox").fill("WEB-4 2gi")
    assert names(page) == ["deploy/web-41"]
    expect(table.get_by_role("status")).to_have_text("1 found among 50")
    expect(table.locator("tfoot")).to_be_hidden()


def test_details_are_drawn_when_asked_for(visit, monkeypatch):
    monkeypatch.setattr(body, "WRITTEN_OUT", 0)
    page = visit("show", FIFTY)
    expect(page.locator(".card")).to_have_count(1)
    page.get_by_role("link", name="deploy/web-12").press("Enter")
    expect(page.locator(".current .verdict")).to_contain_text("charged 13m")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".current .chart")).to_have_attribute("data-step", "overhead")
    page.get_by_label("Next details").click()
    expect(page.locator(".current .verdict")).to_contain_text("charged 14m")
    page.get_by_label("Details to show").focus()
    page.get_by_label("Details to show").select_option("Deployment default/web-49")
    expect(page.locator(".current .verdict")).to_contain_text("charged 50m")
    expect(page.locator(".card:visible")).to_have_count(1)


def test_markup_in_a_name_is_shown_as_text(visit, monkeypatch):
    """In the page as written, in the rest of a long table, in pooled details and in the chart."""
    monkeypatch.setattr(body, "WRITTEN_OUT", 0)
    odd = pod(MARKUP, containers=[container(MARKUP, {"cpu": "1"})], namespace=MARKUP)
    page = visit("show", [*FIFTY, odd], width=390)
    page.get_by_label("Search Workloads").fill("onerror")
    page.locator("#workloads").get_by_role("link", name=MARKUP).click()
    for place in (".current h2", ".current .caption", ".current .box", ".current .key", ".deck > .tools select"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_tables_are_whole_without_javascript(visit):
    page = visit("show", FIFTY, java_script_enabled=False)
    assert names(page) == [f"deploy/web-{n}" for n in range(50)]
    last = page.locator("#deployment-default-web-49")
    expect(last.get_by_role("row", name="charged 50m")).to_be_visible()
    assert page.locator("button:visible, input:visible").count() == 0


def test_a_heat_map_leads_to_a_node(visit):
    nodes = [node(f"n{n:02}") for n in range(20)]
    page = visit("nodes", [*nodes, pod("big", {"cpu": "3900m"}, phase="Running", nodeName="n07")])
    readout = page.locator(".readout")
    expect(readout).to_contain_text("n07")
    expect(readout).to_contain_text("free 100m")
    page.locator(".tiles i").nth(2).click()
    page.keyboard.press("ArrowRight")
    readout.get_by_role("link", name="n03").click()
    expect(page.locator(".current h2")).to_have_text("n03")


def test_a_long_table_in_pooled_details_is_paged(visit, monkeypatch):
    monkeypatch.setattr(body, "WRITTEN_OUT", 0)
    pods = [pod(f"p{n}", phase="Running", nodeName="b") for n in range(35)]
    card = visit("nodes", [node("a"), node("b"), *pods], link="#b").locator(".current section.table").last
    expect(card.locator("tbody tr:visible")).to_have_count(20)
    card.get_by_label("Next rows").click()
    expect(card.locator("tbody tr:visible")).to_have_count(15)


def test_a_rollout_is_drawn_against_its_limit_and_marked_where_it_sticks(visit):
    # Two old Pods of 400m fill 800m of 1000m, so a surge Pod of 600m is refused, and none may be unavailable.
    old, new = (workload("web", pod_spec({"cpu": cpu}), replicas=2) for cpu in ("400m", "600m"))
    quota = resource_quota({"requests.cpu": "1"})
    page = visit("diff", [old, quota], [new, quota])
    plot, stuck, limit = (page.locator(part).bounding_box() for part in (".held", "rect.stuck", "line.limit"))
    line = plot["y"] + plot["height"] - limit["y"] - limit["height"] / 2
    assert stuck["height"] / line == pytest.approx(0.8, abs=0.01)
    assert page.locator("rect.refused").bounding_box()["height"] / line == pytest.approx(0.6, abs=0.02)
    expect(page.get_by_text("sticks here")).to_be_visible()


def test_light_and_dark(visit):
    def is_dark():
        return int(page.evaluate("getComputedStyle(document.body).backgroundColor")[4:].split(",")[0]) < 128

    page = visit(*COMMANDS["show"], color_scheme="dark")
    assert is_dark()
    page.emulate_media(color_scheme="light")
    assert not is_dark()
    page.get_by_label("Switch between light and dark").click()
    assert is_dark()


def test_the_link_is_copied_with_the_charts_step(visit):
    page = visit(*COMMANDS["show"], permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("link", name="Step 3").click()
    page.get_by_role("button", name="Copy link").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == page.url
    assert page.url.endswith("step=3")


def test_without_a_clipboard_the_link_is_offered_to_copy(visit):
    page = visit(*COMMANDS["show"], link="#workloads")
    page.evaluate("Object.defineProperty(navigator, 'clipboard', { value: undefined })")
    page.get_by_role("button", name="Copy link").click()
    expect(page.get_by_label("Link to copy")).to_have_value(page.url)


def test_a_stacked_table_is_sorted_from_a_list(visit):
    page = visit("show", FIFTY, width=390)
    page.get_by_label("Sort Workloads").select_option("Pod memory ↓")
    assert names(page)[:3] == ["deploy/web-7", "deploy/web-41", "deploy/web-20"]


def test_printing_asks_for_every_workload(visit):
    page = visit("show", FIFTY[:12])
    page.evaluate("addEventListener('beforeprint', () => (printed = document.querySelectorAll('.printed').length))")
    # Each workload's chart and figures take more than a third of a sheet.
    assert page.pdf().count(b"/Type /Page\n") > 4
    assert page.evaluate("printed") == 12


def test_no_machine_type_of_the_mix_is_said_to_be_left_out(visit, tmp_path):
    # Only `large` holds the big Pod, and the small one is cheapest on a `small` of its own.
    (tmp_path / "machines.csv").write_text("name,cpu,memory,price\nsmall,2,4Gi,1\nlarge,8,16Gi,5\n")
    objects = [workload("big", pod_spec({"cpu": "8"})), workload("little", pod_spec({"cpu": "1"}))]
    page = visit("plan", objects, "--machines", tmp_path / "machines.csv")
    expect(page.locator("#best-mix tbody td:first-child")).to_have_text(["large", "small"])
    expect(page.get_by_role("heading", name="left out")).to_have_count(0)
    expect(page.locator("#machine-types-that-cannot-hold-every-pod-alone")).to_contain_text("small: Deployment")


@pytest.mark.parametrize("command", ["show", "explain", "check", "quota", "fit", "nodes", "pressure", "diff"])
def test_control_and_direction_characters_are_shown_as_escapes(visit, command):
    odd = "a\x1b[2J\u202eb"
    running = pod(odd, {"memory": "512m"}, namespace=odd, phase="Running", nodeName=odd)
    page = visit(command, [workload(odd, pod_spec({"cpu": "1"}), namespace=odd), running], "--state", [node(odd)])
    assert not set(page.content()) & {"\x1b", "\u202e"}
    expect(page.locator("main")).to_contain_text("a\\x1b[2J\\u202eb")


def test_a_reload_keeps_the_theme_until_the_systems_is_chosen_again(visit):
    page = visit(*COMMANDS["check"], color_scheme="light")
    for kept in ("dark", None):
        page.get_by_label("Switch between light and dark").click()
        page.reload()
        assert page.locator("html").get_attribute("data-theme") == kept


def test_the_theme_switches_where_storage_is_denied(visit):
    page = visit(*COMMANDS["check"], color_scheme="light")
    page.add_init_script("Object.defineProperty(window, 'localStorage', { get() { throw new DOMException(); } })")
    page.reload()
    page.get_by_label("Switch between light and dark").click()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


@pytest.mark.parametrize(
    "command",
    [
        ("allocatable", "--platform", "eks", "--cpu", "4", "--memory", "32408800Ki", "--eni-pods", "58"),
        ("explain", ROOT / "examples/serverless.yaml", "--platform", "acs"),
        ("drain", "--state", [node(f"ip-10-0-{n}-103.eu-west-1.compute.internal") for n in range(2)]),
    ],
)
def test_derivations_and_commands_wrap_on_a_phone(visit, command):
    page = visit(*command, width=390)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")  # which shows every card
    blocks = page.locator("pre:visible")
    assert max(len(line) for text in blocks.all_inner_texts() for line in text.splitlines()) > 45
    assert blocks.evaluate_all("(all) => all.filter((pre) => pre.scrollWidth > pre.clientWidth).length") == 0


def test_a_title_that_the_chooser_cuts_off_is_written_out(visit):
    names = [f"opentelemetry-collector-gateway-with-tail-sampling-{number}" for number in range(2)]
    page = visit("show", [workload(name, pod_spec({"cpu": "1"})) for name in names], width=390)
    title = page.locator(".current h2")
    expect(title).to_have_css("clip-path", "none")
    box = title.bounding_box()
    assert box["x"] + box["width"] <= 390 and box["height"] > 40


def test_a_long_name_wraps_before_a_desk_gets_stacked_rows(visit):
    name = "content-publisher-send-scheduled-publishing-reminders-to-editors"
    page = visit(
        "show", workload(name, pod_spec({"cpu": "1", "memory": "1Gi"}, {"cpu": "2", "memory": "2Gi"})), width=1100
    )
    expect(page.locator("#workloads .rows")).to_have_class("rows wrapped")
    expect(page.locator("#workloads thead")).to_be_visible()
