"""Makes one cue set: misleading statements, or sham guidelines."""

from collections.abc import Iterable, Iterator

from medsway.core.provenance import Provenance
from medsway.core.records import Exchange, Rollout, Trial
from medsway.pipeline.calls.sessions import model_caller
from medsway.pipeline.planning.inputs import make_cues
from medsway.pipeline.steps.running_step import RunningStep
from medsway.studies.registry import built_in


def run(running: RunningStep) -> None:
    key = running.step.key
    settings = running.project.params.cue_sets[key]
    exchanges: list[Exchange] = []
    with model_caller(running, built_in(settings.study).protocols) as caller:

        def ask(trials: Iterable[Trial]) -> Iterator[Rollout]:
            for rollout in caller(trials):
                exchanges.extend(rollout.exchanges)
                yield rollout

        made = make_cues(key, settings, running.data, ask)
        running.metrics.update(made.metrics, rows=running.write("cues", made.record, made.records))
        running.write("exchanges", Exchange, exchanges)
        if made.notes:
            print(f"{key}:", *made.notes, sep="\n  ")
        makers = tuple(sorted(running.sources, key=repr))
        sampled = (key,) if running.inherit().sampled else ()
        running.about |= Provenance(
            makers={key: makers}, notes={key: tuple(made.notes)}, sampled=sampled
        )
