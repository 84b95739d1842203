"""The pages of a model, a protocol and an experiment, in a real browser."""

import io
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from matplotlib.image import imread
from msgspec.structs import replace
from playwright.sync_api import sync_playwright
from test_views import NAMES, awkward, hand_written  # noqa: F401 (a fixture)

import csrl
from csrl.learners.tables import config
from csrl.policies import words
from csrl.policies.explanation import Step
from csrl.policies.tree import Leaf, Split
from csrl.sweeps import report
from csrl.sweeps.findings import findings
from csrl.sweeps.folder import Folder
from csrl.sweeps.plan import read_experiment
from csrl.sweeps.summary import Group, summary_table
from csrl.views import html, text

RELEASED = ROOT / "tests/released/1"
PHONE, DESK = {"width": 360, "height": 640}, {"width": 1280, "height": 600}
SHEET = {"width": 703, "height": 1030}  # A4 within its margins
PAGES = ["tree", "rules", "protocol", "report"]
STICKING_OUT = """() => [...document.querySelectorAll("main *:not(svg *)")]
    .filter(node => node.getBoundingClientRect().right > innerWidth + 1)
    .map(node => node.outerHTML.slice(0, 80))"""
IN_SIGHT = """node => {
    const { x, y, width, height } = node.getBoundingClientRect();
    return node.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}"""


def group(learner="direct", cost=0.1, tests="", variant="", won=(0.5,), **figures):
    labels = {"learner": learner, "cost": cost, "tests": tests, "variant": variant}
    same = {"cost": cost, "net_return": 1.0, "episodes": 20, "model": "models/m.json", **figures}
    return Group(labels, [{"seed": n, "success_rate": w, **same} for n, w in enumerate(won)])


def with_episode(model, **changes):
    episode = replace(model.training.episode, **changes)
    return replace(model, training=replace(model.training, episode=episode))


@pytest.fixture(scope="module")
def taxi():
    model, domain = hand_written("taxi_rules", "taxi")
    domain.close()
    return model


@pytest.fixture(scope="module")
def big_tree():
    with csrl.Domain("blocks") as domain:
        return csrl.train(domain, "tg", episodes=600, min_examples=20, significance=0.2)


@pytest.fixture(scope="module")
def texts(big_tree, taxi):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"MADE_UP_ROWS": 300, "SCORED_ROWS": 300, "TREES": 5}.items():
            patch.setattr(config, name, value)
        terms = {"target": "pneumonia", "prices": ROOT / "examples/prices.csv", "penalty": 500}
        protocol = csrl.train(csrl.Domain(ROOT / "examples/clinic.csv", **terms))
    many = {f"level_{level}": 1.0 for level in range(12)}
    groups = [
        group(name, cost, won=(0.9, 1.0, won), **many)
        for name, won in (("direct", 1.0), ("<i>a rival with a long name</i>", 0.6))
        for cost in (0.01, 0.1)
    ]
    experiment = read_experiment(ROOT / "experiments/lookahead_nim.toml", 0)
    models = {"tree": big_tree, "rules": taxi, "protocol": protocol}
    shown = {name: csrl.show(model, "html") for name, model in models.items()}
    return shown | {"report": report.report_files(experiment, groups, {}, [])["report.html"]}


@pytest.fixture(scope="module")
def tab():
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page, trouble = browser.new_context(offline=True).new_page(), []
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r.url))
        yield page, trouble


@pytest.fixture
def visit(tab, write):
    page, trouble = tab
    trouble.clear()

    def open_page(shown, size=DESK, media="screen", theme="light"):
        if isinstance(shown, csrl.Model):
            shown = csrl.show(shown, "html")
        page.set_viewport_size(size)
        page.emulate_media(media=media, color_scheme=theme)
        page.goto((shown if isinstance(shown, Path) else write("page.html", shown)).as_uri())
        return page

    yield open_page
    assert trouble == []


def answers(page):
    rows = page.locator(".decision:visible .answers tr:has(td)")
    return rows.evaluate_all("rows => rows.map(r => [...r.cells].map(c => c.textContent.trim()))")


def test_names_stay_text(visit, awkward, texts):  # noqa: F811
    page = visit(awkward[1])
    names = {f"is({name})" for name in NAMES}
    assert set(page.locator("#policy .test").all_text_contents()) == names
    assert {test for test, _ in answers(page)} <= names
    assert {code.strip() for code in page.locator(".path code").all_text_contents()} == set(NAMES)
    assert "<i>a rival" in visit(texts["report"]).inner_text("table")


def test_each_decision_of_a_tree_shows_its_way_and_bindings(visit, big_tree):
    page, episode, bound = visit(big_tree), big_tree.training.episode, 0
    for decision in episode.decisions[:4]:
        (path,) = [path for path in decision.paths if path.action == decision.action]
        lit = page.eval_on_selector_all(".lit", "nodes => nodes.map(node => node.id)")
        assert set(lit) == {f"n{index}" for index in [path.leaf, *(v.node for v in path.nodes)]}
        assert page.inner_text(".chosen:visible code") == decision.action
        for (test, answer), each in zip(answers(page), path.nodes, strict=True):
            assert test == big_tree.policy.nodes[each.node].test.label.text
            assert answer.startswith("yes" if each.holds else "no")
            assert all(f"{name} = {value}" in answer for name, value in each.bindings.items())
            bound += len(each.bindings)
        page.keyboard.press("ArrowRight")
    assert bound
    other = page.locator(".path:visible").last
    other.click()
    assert page.locator(f"#n{other.get_attribute('data-leaf')}.lit").evaluate(IN_SIGHT)


@pytest.mark.parametrize("size", [PHONE, {"width": 1280, "height": 260}])
def test_stepping_through_rules_shows_answers_the_rule_and_the_end(visit, taxi, size):
    page, episode = visit(taxi, size), taxi.training.episode
    assert "yes: target(" in answers(page)[0][1]
    page.focus("#next")
    for decision in episode.decisions[1:]:
        assert not page.is_visible("#ending")
        page.keyboard.press("Enter")
        assert [row[:2] for row in answers(page)] == [
            [step.test, text.answer(step)] for step in decision.steps
        ]
        marked = page.locator(".chosen:visible:has(td)").count()
        assert marked == sum(step.action == decision.action for step in decision.steps)
        assert page.locator(f"#n{decision.rule}.lit").evaluate(IN_SIGHT)
    assert words.ending(episode) in page.inner_text("#ending:visible")
    assert page.evaluate("document.activeElement.id") == "next"


def test_a_long_decision_is_shortened_and_a_stopped_recording_says_so(taxi):
    first = taxi.training.episode.decisions[0]
    steps = [Step(f"test({n})", f"other({n})", False, 1.0) for n in range(2000)]
    long = replace(first, steps=[Step("mine", first.action, True, 0.0), *steps], units=2000.0)
    page = csrl.show(with_episode(taxi, decisions=[long] * 60, stop="recording"), "html")
    assert len(page) < 400_000
    assert "<td>mine" in page and "40 of 2,001 tests" in page and "the episode goes on" in page


def test_a_big_tree_starts_folded(visit, big_tree):
    page, tests = visit(big_tree), big_tree.policy.tests()
    assert page.locator("#policy .test:visible").count() < len(tests)
    page.click("#unfold")
    assert page.locator("#policy .test:visible").count() == len(tests)


def test_paid_tests_stand_out_and_each_refused_test_has_one_row(visit, tree_model):
    page, policy = visit(tree_model), tree_model.policy
    assert page.locator("#policy .paid").count() == sum(t.units > 0 for t in policy.tests())
    assert page.locator("#refused code:visible").all_inner_texts() == [
        each.test for each in policy.refused
    ]
    taken = page.locator("#refused td:last-child").all_inner_texts()
    assert taken == [words.taken_at(each) for each in policy.refused]
    assert page.inner_text("#measured") == words.measured(tree_model)


@pytest.mark.parametrize("in_notebook", [False, True])
def test_a_refusal_links_to_its_leaf(visit, monkeypatch, in_notebook):
    monkeypatch.setattr(html, "OPEN_NODES", 0)
    model = csrl.Model.load(RELEASED / "blocks-tree.json")
    nodes = model.policy.nodes
    assert any(isinstance(n, Split) and not isinstance(nodes[n.yes], Leaf) for n in nodes)
    page = visit(model._repr_html_() if in_notebook else model, PHONE).frames[-1]
    page.click("#fold")
    linked = page.eval_on_selector_all("#refused a", "links => links.map(link => link.hash)")
    leaf = next(each for each in linked if not page.is_visible(each))
    row = page.locator(f"#refused details:has([href='{leaf}'])").first
    row.locator("summary").press("Enter")
    row.locator(f"[href='{leaf}']").first.press("Enter")
    assert page.locator(f"{leaf}:focus").evaluate(IN_SIGHT)


def test_models_of_older_releases_give_a_page(visit):
    for name in ("connect4-tree", "connect4-rules"):
        page = visit(csrl.Model.load(RELEASED / f"{name}.json"))
        assert answers(page) and "csrl evaluate" in page.inner_text("#measured")


def test_only_a_page_in_a_result_folder_links_to_the_report(visit, taxi, texts, write, tmp_path):
    Folder(tmp_path).ensure_page("m", taxi)
    page = visit(write("report.html", texts["report"]))
    page.locator("table a").first.click()
    page.click("nav a")
    page.wait_for_url("**/report.html")
    assert "report.html" not in texts["rules"]


@pytest.mark.parametrize("name", ["tree", "rules", "report"])
def test_terms_are_explained_and_units_have_no_price(visit, texts, name):
    page = visit(texts[name])
    own = {"tree": {"Q", "leaf", "gain"}, "rules": {"gain", "rule"}, "report": {"seed", "level"}}[
        name
    ]
    explained = set(page.locator("dt").all_text_contents())
    assert {"units", "cost", "net return", *own} <= explained
    assert "price" not in page.text_content("main").replace(page.title(), "").lower()


@pytest.mark.parametrize("name", PAGES)
def test_a_page_works_on_a_phone_by_keyboard(visit, texts, name):
    page = visit(texts[name], PHONE)
    page.evaluate("document.querySelectorAll('.terms, #refused details').forEach(d => d.open = 1)")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    for drawing in page.locator("svg").all():  # its letters are not shrunk out of reading
        assert drawing.evaluate("svg => svg.getScreenCTM().a") > 0.85
    for _ in range(4):
        page.keyboard.press("Tab")
        outline = page.evaluate("getComputedStyle(document.activeElement).outline")
        assert "solid" in outline and "3px" in outline


@pytest.mark.parametrize("name", ["tree", "protocol", "report"])
def test_the_dark_theme_keeps_text_and_drawings_legible(visit, texts, name):
    page = visit(texts[name], theme="dark")
    for part in ("h1", "svg"):
        grey = imread(io.BytesIO(page.locator(part).first.screenshot()))[..., :3].mean(axis=2)
        assert np.median(grey) < 0.2 and (grey > 0.7).sum() > 100


@pytest.mark.parametrize("name", PAGES)
def test_a_page_prints_whole_on_a4(visit, texts, name):
    page = visit(texts[name], SHEET, media="print")
    page.evaluate(
        f"""addEventListener("beforeprint", () => window.printed = [
            ({STICKING_OUT})(), document.querySelectorAll("details:not([open])").length])"""
    )
    assert page.pdf(format="A4").startswith(b"%PDF")
    assert page.evaluate("printed") == [[], 0]
    assert not page.is_visible("dt")  # folded again


@pytest.mark.parametrize("won", [(1.0,), (0.95,), (0.0,), (1.0, 1.0, 0.7), (0.0, 0.1)])
def test_the_interval_of_a_share_stays_between_0_and_100(monkeypatch, won):
    header, (row,) = summary_table([group(won=won)], [])
    mean, low, high = map(float, re.findall(r"-?[\d.]+", row[header.index("% won")]))
    assert 0 <= low <= mean <= high <= 100 and low < high
    monkeypatch.setattr(report, "chart", lambda series, *_, **__: series)
    ((point,),) = report._plot([group(won=won)], "cost", "success_rate").values()
    ends = point.y - point.arms[0], point.y + point.arms[1]
    assert ends == pytest.approx((low, high), abs=0.06)


def test_one_seed_has_the_exact_interval():
    exact = pytest.approx((0.7513, 0.9987), abs=1e-4)  # of 19 in 20
    assert group(won=(0.95,)).interval("success_rate") == exact


def test_a_line_runs_through_costs_or_else_through_variants():
    groups = [
        *(group("direct", cost, tests) for cost in (1, 2) for tests in ("", "lookahead")),
        *(group("search", cost, variant=f"depth={n}") for cost in (1, 2) for n in (1, 2)),
        *(group("MCTS", 0, variant=f"games={n}") for n in (1, 2, 3)),
    ]
    assert {name: len(line) for name, line in report.lines(groups).items()} == {
        "direct, no extra tests": 2,
        "direct, lookahead": 2,
        "search, depth=1": 2,
        "search, depth=2": 2,
        "MCTS": 3,
    }


def test_a_report_opens_with_who_nets_most_at_each_cost():
    nets = {"direct": (3, 2, 1), "tg": (1, 1, 1), "rival": (0, 0, 0)}
    groups = [
        group(name, cost, net_return=net)
        for name, own in nets.items()
        for cost, net in zip((0.0, 0.1, 0.5), own, strict=True)
    ]
    assert list(findings(groups)) == [
        "At cost 0 and 0.1: direct nets most.",
        "At cost 0.5: direct and tg net most, and are level within noise.",
    ]


@pytest.mark.parametrize(("size", "layout"), [(PHONE, "in-column"), (DESK, "in-rows")])
def test_a_flowchart_is_in_sight_whole(visit, texts, size, layout):
    (shown,) = visit(texts["protocol"], size).locator(".flowchart > :visible").all()
    box = shown.locator("svg").bounding_box()
    assert shown.get_attribute("class") == layout and box["x"] + box["width"] <= size["width"]
