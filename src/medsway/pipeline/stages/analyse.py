"""Estimates one model's numbers on one study."""

from medsway.analysis.frame import observed, with_study_names
from medsway.analysis.numbering import Numbering
from medsway.core.records import Number
from medsway.pipeline.planning.live_study import live_study
from medsway.pipeline.planning.stored_study import not_here, stored_study
from medsway.pipeline.results.analysis import model_cells, stored_frame
from medsway.pipeline.results.own_cells import OWN_CELLS, StoredCell, to_store
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.running_step import RunningStep


def run(running: RunningStep) -> None:
    name, model, params = running.step.study, running.step.model, running.project.params
    frame = stored_frame(running.data, name, model)
    if stored_study(running.data, name).analyse is not_here:
        seen = with_study_names(observed(frame.copy()))
        own = live_study(params, name).analyse(params.all_studies()[name], seen)
        running.write(OWN_CELLS, StoredCell, map(to_store, own))
    # Its own cells are read back as an audit will find them, and are no input of this step.
    cells = model_cells(DataFolder(running.project.root), running.step, running.recipe, frame)
    numbers = list(map(Numbering(name, model, frame, running.inherit()), cells))
    for number in numbers:
        running.sources.update(number.sources)
        running.note_call(number.first_call, number.last_call)
    running.metrics["numbers"] = running.write("numbers", Number, numbers)
    running.finish()
