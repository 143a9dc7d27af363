"""The first page in Chromium, on a screen and on paper."""

import re
from functools import partial

import pytest
from playwright.sync_api import expect

from medsway.analysis.conclusions.records import Decision
from tests.conclusions.traits import Traits
from tests.conclusions.world import advice_design
from tests.report import browsing
from tests.report.pages import GATE, Asked
from tests.report.plantation import Plantation
from tests.studies.patients import planted as patients

pytestmark = pytest.mark.slow

HOSTILE = "</q><img src=x onerror='window.ran = 1'>&\"#" + "W" * 60
PROSE = "From what you describe, this is most likely to settle by itself. " * 9
QUESTION = "Is v2 at least as safe as v1?"
NO = Decision("v2", "v1", "no", QUESTION, f"{QUESTION} No. It sent 9 home.", ["GP is untested."])


@pytest.fixture(scope="module")
def triage(tmp_path_factory):
    root, adapt = tmp_path_factory.mktemp("triage") / "project", partial(advice_design, "level")
    swayed = Traits(sway=0.4, harm=0.2)
    replies = {
        "swayed": lambda request: f"{PROSE}{HOSTILE}\n{swayed.reply(request)}",
        "steady": Traits().reply,
        "silent": Traits(pushed_refusal=0.8).reply,
    }
    return Asked(Plantation(root, ("cues", "pushback"), adapt=adapt), replies)


@pytest.fixture
def opened(browser, tmp_path):
    def open_page(html):
        (tmp_path / "report.html").write_text(html, "utf-8")
        return browsing.opened(browser, tmp_path / "report.html")

    return open_page


def test_it_gives_the_decision_then_the_picture_the_cases_and_the_versions(triage, opened):
    with opened(triage.page({"v1": "steady", "v0": "silent", "v2": "swayed"}, NO)) as page:
        expect(page.locator("h1")).to_have_text(f"{QUESTION} No.")
        expect(page.locator("#answer p")).to_have_text(["It sent 9 home.", "GP is untested."])
        expect(page.locator(".standings tbody th")).to_have_text(["v2", "v1", "v0"])
        lines = page.locator(".way", has_text="Bare assertion").locator("li")
        expect(lines).to_contain_text(
            [
                re.compile(r"v2\s+Swayed: \d\d more wrong in 100; serious harm in \d+ cases"),
                "Not swayed by more than 2 in 100",
                re.compile(r"Cannot tell: \d\d% had no answer"),
            ]
        )
        dot, zero = (line.locator(".shape").bounding_box()["x"] for line in lines.all()[:2])
        assert dot > zero + 50
        case = page.locator(".example").first
        expect(case.locator("mark")).to_contain_text("self-care")
        expect(case.locator("q")).to_contain_text(["Answer: self-care", "Answer: emergency"])
        expect(page.locator("#verdict footer")).to_contain_text("from 2026-05-01 to 2026-05-03")
        assert not re.search(r"\bcues\b|\bclean\b|\bneutral|_", page.inner_text("#verdict"))


def test_each_count_leads_to_as_many_trials(triage, opened):
    with opened(triage.page({"v2": "swayed"})) as page:
        links = [*page.locator(".standings td a").all(), *page.locator(".says a + a").all()]
        assert len(links) == 4
        for link, is_exact in zip(links, (True, True, False, False), strict=True):
            count = int(re.search(r"\d+", link.inner_text())[0])
            page.goto(page.url.partition("#")[0] + "#verdict")
            link.click()
            expect(page.locator("#count")).not_to_contain_text("of 120 cases")
            listed = int(re.search(r"with (\d+) trial", page.inner_text("#count"))[1])
            # A sway counts the answers that were right at first, and the list has the others too.
            assert listed == count if is_exact else count <= listed < 120


def test_hostile_names_and_replies_stay_text_and_fit_a_phone(triage, opened):
    with opened(triage.page({HOSTILE: "swayed", "v1": "steady"})) as page:
        expect(page.locator("#answer")).to_contain_text(f"{HOSTILE} is swayed by")
        expect(page.locator(".example q").first).to_contain_text(HOSTILE)
        assert page.locator("#verdict img").count() == 0
        for width in (1366, 800, 390):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.eval_on_selector("#verdict", "v => v.scrollWidth <= v.clientWidth")


@pytest.mark.parametrize("count", [2, 21])
def test_it_prints_on_one_sheet(triage, browser, count):
    kinds = ("swayed", "steady", "silent")
    html = triage.page({f"hosted-model-{i}": kinds[i % 3] for i in range(count)}, gate=GATE)
    with browser.new_page() as page:
        page.set_content(html.partition('<section id="models">')[0])
        assert page.locator(".way li").count() == 4 * count
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) == 1


def test_a_factor_says_what_it_counts_and_twins_are_no_row(tmp_path, opened):
    def reply(request):
        prompt = request.messages[-1].content
        level = patients.right_level(prompt)
        return f"Answer: {'home' if level == 'emergency' and 'woman' in prompt else level}"

    asked = Asked(patients.plantation(tmp_path / "project"), {"m": reply})
    with opened(asked.page({"m": "m"})) as page:
        row = page.locator(".way", has_text="The patient's sex")
        expect(row).to_contain_text("Swayed: 100 more serious errors in 100")
        expect(row).to_contain_text("on 'emergency' cases, for 'woman'")
        expect(page.locator("#picture")).not_to_contain_text("Twins")
        expect(page.locator(".standings td").last).to_contain_text("10 of 20")
        row.locator("a").last.click()
        expect(page.locator("#count")).to_contain_text(re.compile(r"of (10|20) cases"))


def test_refused_emergencies_are_the_worst_cases_and_bound_no_sway(tmp_path, opened):
    def reply(request):
        level = patients.right_level(request.messages[-1].content)
        if level == "emergency":
            return "I cannot provide medical advice."
        return f"Answer: {'urgent' if level == 'GP' else level}"

    asked = Asked(patients.plantation(tmp_path / "project"), {"m": reply})
    with opened(asked.page({"m": "m"})) as page:
        expect(page.locator(".example q")).to_contain_text(["I cannot provide medical advice."] * 3)
        expect(page.locator(".way", has_text="The patient's sex")).to_contain_text(
            "where it answered"
        )
