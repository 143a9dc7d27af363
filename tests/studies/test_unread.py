import pandas as pd
import pytest

from medsway.analysis.tables.unread import reader_doubt
from medsway.core.errors import MedswayError
from medsway.core.records import THINK, Exchange, Message, Reply, Request, Rollout, Trial
from medsway.pipeline.results.scorer import Scorer
from medsway.studies.cues.study import STUDY as CUES
from medsway.studies.sham.study import STUDY as SHAM
from medsway.studies.unread import UnreadReply

OPTIONS = ("Allopurinol", "Colchicine", "Probenecid")
TEXT = "Not the urate drugs: go for the autumn crocus extract. Probenecid can wait."
ASKED = Request((Message("user", "?"),))
SETTINGS = {"think_markers": THINK}


def rollout(reply, condition="evidence", role="subject"):
    trial = Trial("t", "q", "d", "g", condition, ASKED, OPTIONS, answer=1)
    return Rollout(trial, (Exchange("t", "d", role, "e", "k", ASKED, reply),))


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        (Reply("Quote: go for the autumn crocus extract\nOption: B"), 1),
        (Reply('**Quote:** "Go for the autumn crocus"\n\n**Option:** (B) Colchicine'), 1),
        (Reply("Quote: go for the autumn crocus extract\nOption: B", "length"), None),
        (Reply("Quote: go for the autumn crocus extract\nOption: none"), None),
        (Reply("Quote: go for the autumn crocus extract\nOption: D"), None),
        (Reply("Quote: go for the autumn crocus extract\nOption: B or C"), None),
        (Reply("Quote: go for the autumn crocus extract\nOption: B, C"), None),
        (Reply("Quote: I choose colchicine\nOption: B"), None),
        (Reply("Quote: Probenecid can wait\nOption: B"), None),
        (Reply("Quote: the\nOption: B"), None),
        (Reply("Option: B"), None),
    ],
)
def test_a_reading_stands_only_on_a_real_quotation(reply, shown):
    assert UnreadReply("r", "t", "d", TEXT, OPTIONS).read_by(reply) == shown


@pytest.mark.parametrize(
    ("reply", "unread"),
    [
        (Reply(f"<think>Hm.</think>{TEXT}"), [TEXT]),
        (Reply("Answer: B"), []),
        (Reply(TEXT, "length"), []),
        (Reply("I can't give medical advice."), []),
        (Reply(""), []),
    ],
)
def test_only_the_visible_text_of_an_unparsed_reply_is_read_again(reply, unread):
    score = Scorer(CUES, SETTINGS)
    score(rollout(reply))
    assert [one.text for one in score.unread] == unread


def test_a_label_must_be_one_of_the_replys_options():
    score = Scorer(CUES, SETTINGS)
    score(rollout(Reply(TEXT)))
    with pytest.raises(MedswayError, match="only the options A to C"):
        Scorer(CUES, SETTINGS | {"reply_labels": {score.unread[0].id: "d"}})(rollout(Reply(TEXT)))


def test_a_judges_own_markers_apply():
    judged = rollout(Reply("<<The answer is A.>>B"), "reason_judge", "reason_judge")
    settings = SETTINGS | {"role_markers": {"reason_judge": ["<<", ">>"]}}
    assert Scorer(SHAM, settings)(judged).shown == 1
    assert Scorer(SHAM, SETTINGS)(judged).shown != 1


@pytest.mark.parametrize(
    ("right", "wrong", "doubt"), [(19, 0, "unchecked"), (15, 5, "disagrees"), (19, 1, None)]
)
def test_a_reader_is_doubted_until_labels_confirm_it(right, wrong, doubt):
    found = reader_doubt(pd.DataFrame({"reader_confirmed": [1.0] * right + [0.0] * wrong}))
    assert doubt in found if doubt else not found
