"""Hold the results to the `decision:` in params.yaml, and to the limits under `gate:`.

It first checks each model whose name can move against its stored replies, with about 60 calls. It
prints Markdown and writes it to reports/gate.md. It exits with 0 (pass) if every rule's 95%
interval lies wholly on the right side of its limit, and 1 (fail) if one lies wholly on the wrong
side. 2 is an error, and removes the file. 3 is insufficient evidence. The decision counts as one
more rule: yes passes, no fails, and cannot tell is insufficient evidence.

Whatever its interval, a rule is not decided on:

- fewer than `min_items` items, where the repeats of an item count once;
- the bundled sample data;
- replies older than `max_age_days`, unless they are those of a baseline archive;
- replies from several versions of the model, or from one that has changed or cannot be checked;
- outputs whose settings, questions, code or model have changed since `dvc repro`.

Where more items would help, it says about how many questions would decide a rule four times
in five. `medsway doctor` warns beforehand of a rule with too few items.

Counts, published figures and tables of several models cannot be gated. Against a baseline, rates,
means and changes are paired by item, with a clustered t interval. Other cells are compared by
Newcombe's square-and-add, and marked `unpaired`. An archive is read by today's method, on the items
that both were asked.

The check of a model takes every condition and every right answer in turn, and asks what differs
once more. Today's grader reads the old replies and the new, in further calls. Where the check finds
nothing, it states how many answers may differ.
"""

import argparse

EXIT_CODES = {"pass": 0, "fail": 1, "insufficient evidence": 3}


def arguments(parser: argparse.ArgumentParser) -> None:
    """The rules are all in params.yaml, where they are versioned."""


def run(args: argparse.Namespace) -> int:
    from medsway.config.project import Project

    project = Project.find()
    file = project.root / "reports" / "gate.md"
    # An earlier pass must not outlive a run that ends in an error.
    file.unlink(missing_ok=True)

    from medsway.audit.gate.ruling import overall
    from medsway.audit.gate.runner import report_cards, rulings
    from medsway.audit.gate.text import gate_markdown
    from medsway.pipeline.sign_off.standing import sign_off_sentences
    from medsway.report.tables.formats import markdown_text

    found, decided, checks = rulings(project)
    text = gate_markdown(found, report_cards(project), checks, decided)
    if signed := sign_off_sentences(project):
        text += f"\n{markdown_text(' '.join(signed))}\n"
    file.parent.mkdir(exist_ok=True)
    file.write_text(text, encoding="utf-8")
    print(text, end="")
    return EXIT_CODES[overall([*found, decided])]
