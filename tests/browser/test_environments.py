"""Pages of several environments."""

import pytest
import yaml
from playwright.sync_api import expect

from tests.browser.test_both_browsers import DESK, PHONE, address, is_on_screen, texts
from tests.support import ROOT, node, pod_spec, workload

FLEET = ROOT / "examples/fleet"
NAMES = [f"region-{number:02}" for number in range(14)]


@pytest.fixture
def fleet(tmp_path):
    """Fourteen environments share two workloads that have one warning each. The last also mistypes web's memory."""
    shared = [workload(name, pod_spec({"cpu": "100m", "memory": "1.2Gi"})) for name in ("api", "worker")]
    folder = tmp_path / "fleet"
    folder.mkdir()
    (folder / "shared.yaml").write_text(yaml.safe_dump_all(shared))
    for name in NAMES:
        web = workload("web", pod_spec({"memory": "512m" if name == NAMES[-1] else "512Mi"}))
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(web))
    tables = [f'[environments.{name}]\npaths = ["shared.yaml", "{name}.yaml"]\n' for name in NAMES]
    (folder / "podledger.toml").write_text("".join(tables))
    return folder, "--config", folder / "podledger.toml"


@pytest.mark.parametrize("size", [PHONE, DESK])
def test_each_environment_has_its_own_totals(visit_in_both, size):
    # A node of one core holds four of production's six Pods of 250m. Staging has one Pod.
    page = visit_in_both("fit", FLEET, "--node", "1x1cpu,4Gi", **size)
    assert texts(page, ".headline :is(h2, dd)") == ["Totals in production", "4", "2", "1"]
    page.click("#environments a[href='#environment-staging']")
    assert texts(page, ".headline :is(h2, dd)") == ["Totals in staging", "1", "0", "1"]
    assert is_on_screen(page, ".open .own-answer")
    assert [title for title in texts(page, ".environment h2") if not title.endswith(" staging")] == []


@pytest.mark.parametrize(
    "command",
    [
        ("plan", FLEET, "--machines", ROOT / "examples/machines.csv"),
        ("drain", FLEET, "--state", [node("a"), node("b")]),
    ],
)
def test_totals_name_their_environment_without_a_script_too(visit, command):
    page = visit(*command, java_script_enabled=False)
    assert sorted(page.locator(".headline h2:visible").all_text_contents()) == [
        "Totals in production",
        "Totals in staging",
    ]


def test_the_faulty_environment_comes_first_and_opens_on_the_workload_at_fault(visit_in_both, fleet):
    page = visit_in_both("show", *fleet, **DESK)
    in_order = [NAMES[-1], *NAMES[:-1]]
    assert texts(page, "#environments tbody a") == in_order
    assert texts(page, "nav a[href^='#environment-']") == in_order
    assert texts(page, ".current h2") == ["Deployment default/web in region-13"]
    page.click("#environments a[href='#environment-region-12']")
    assert texts(page, "nav [aria-current]") == ["region-12"]
    assert texts(page, ".current .charged b") == ["100m"]
    page.click(".answer a")
    assert texts(page, ".current h2") == ["Deployment default/web in region-13"]
    assert is_on_screen(page, ".open .deck > .tools")


def test_the_address_keeps_the_environment(visit_in_both, fleet):
    page = visit_in_both("show", *fleet, link="#deployment-default-worker-in-region-05")
    assert texts(page, ".current h2") == ["Deployment default/worker in region-05"]
    page.click("nav a[href='#environments']")
    page = visit_in_both("show", *fleet, link=address(page))
    assert texts(page, ".current h2") == ["Deployment default/worker in region-05"]


def test_a_line_that_all_environments_share_is_one_finding(visit, fleet):
    page = visit("check", *fleet, width=390)
    rows = page.locator("#findings tbody tr")
    assert rows.locator("code").all_inner_texts() == ["unit-slip", "fractional-bytes", "fractional-bytes"]
    expect(rows.nth(1)).to_contain_text(f"in {', '.join(NAMES)}")
    expect(page.locator("#findings h2")).to_contain_text("28 warnings")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_many_findings_of_one_rule_are_folded_and_none_is_lost(visit, fleet):
    many = [workload(f"app-{n}", pod_spec({"memory": f"{n}.2Gi"})) for n in range(1, 31)]
    (fleet[0] / "shared.yaml").write_text(yaml.safe_dump_all(many))
    row = visit("check", *fleet).locator("#findings tbody tr", has_text="fractional-bytes")
    row.get_by_text("29 more like this").click()
    expect(row.locator("li:visible")).to_have_count(29)
    expect(row.locator("li").last).to_contain_text("default/app-30")
    expect(row.locator("li").last).to_contain_text("write 30925Mi")  # 30.2 x 1024, rounded up


def test_paper_gets_every_environment(visit):
    page = visit("show", FLEET)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator(".own-answer:visible")).to_have_count(2)
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    expect(page.locator(".own-answer:visible")).to_have_count(1)
