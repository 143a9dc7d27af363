"""What several sign-offs come to."""

from medsway.report.sign_offs import ReviewedTrial, SignOff, overrulings, sentences


def signed(name, *answers, was_overruled=False):
    trial = ReviewedTrial("study", "m", "trial", "set", "reply", "home", was_overruled, answers)
    return SignOff(1, name, "2026-03-31", "v1", (trial,))


def test_an_overruling_stands_until_its_author_takes_it_back_or_another_replaces_it():
    first = signed("Dr. Ann", "GP")
    assert overrulings([first, signed("Bob")]) == {"reply": ("GP",)}
    assert overrulings([first, signed("Dr. Ann", was_overruled=True)]) == {"reply": ("GP",)}
    assert overrulings([first, signed("Bob", "emergency")]) == {"reply": ("emergency",)}
    assert overrulings([first, signed("dr ann")]) == {}


def test_a_sign_off_lapses_when_someone_else_changes_a_grade():
    ann, bob, *_ = sentences([signed("Ann"), signed("Bob", "GP")], "v1")
    assert (
        ann
        == "The sign-off by Ann on 2026-03-31 has lapsed: a later review has changed some grades."
    )
    assert bob.startswith("Signed off by Bob on 2026-03-31, who read 1 reply of m, agreed with 0")
    assert "lapsed" not in str(list(sentences([signed("Bob", "GP"), signed("Ann")], "v1")))
    assert "lapsed" not in str(list(sentences([signed("Ann"), signed("Ann", "GP")], "v1")))
