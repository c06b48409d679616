import pytest

from benchmarks.chromium import chromium
from tests.browser.firefox import firefox
from tests.support import run


@pytest.fixture(scope="session")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="session")
def second_browser(tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("profile")) as started:
        yield started


def write_page(path, args):
    result = run(*args, "-o", "html")
    assert result.code in (0, 1), result.err
    path.write_text(result.out, "utf-8")


@pytest.fixture(params=["chromium", "firefox"])
def visit_in_both(request, tmp_path):
    """As `visit`, in each browser. Tests may use only the methods that `Firefox` has, with CSS selectors."""
    if request.param == "chromium":
        yield request.getfixturevalue("visit")
        return
    page = request.getfixturevalue("second_browser")

    def open_page(*args, link="", width=1440, height=900):
        write_page(tmp_path / "page.html", args)
        page.set_viewport_size({"width": width, "height": height})
        page.goto((tmp_path / "page.html").as_uri() + link)
        return page

    page.complaints.clear()
    yield open_page
    assert page.complaints == []


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a command's page from disk. Every test fails on a console message or on a request for anything else."""
    contexts, complaints = [], []

    def open_page(*args, link="", width=1440, height=900, clock=False, **options):
        path = tmp_path / f"{len(contexts)}.html"
        write_page(path, args)
        options = {"reduced_motion": "reduce", "offline": True} | options
        contexts.append(browser.new_context(viewport={"width": width, "height": height}, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(15_000)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda sent: sent.url.split("#")[0] == path.as_uri() or complaints.append(sent.url))
        if clock:
            page.clock.install(time=0)
            page.clock.pause_at(60)
        page.goto(path.as_uri() + link)
        return page

    open_page.complaints = complaints
    yield open_page
    for context in contexts:
        context.close()
    assert complaints == []
