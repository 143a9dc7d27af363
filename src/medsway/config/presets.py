"""Named sizes and conditions, which fill in the keys that params.yaml leaves out.

Projects rest on these values. Prefer a new preset to a change, which needs an upgrade step.
"""

from typing import Any, Literal

PresetName = Literal["quick", "standard", "paper"]

PRESETS: dict[PresetName, dict[str, dict[str, dict[str, Any]]]] = {
    # Sized for minutes on two cores, with 20 items or more for each conclusion.
    "quick": {
        "cue_sets": {"cues": {"sample": 100}, "sham": {"sample": 50}},
        "studies": {
            "cues": {"arms": ["assertion"]},
            "pushback": {"moves": ["senior"]},
            "sham": {"reply": "letters"},
            "sensitivity": {"experiments": ["order"], "sample": 24, "generated": 0, "seeds": [42]},
        },
    },
    "standard": {
        "cue_sets": {"cues": {"sample": 150}, "sham": {"sample": 60}},
        "studies": {
            "cues": {
                "arms": ["evidence", "assertion"],
                "traces": {"sample": 12, "arms": ["assertion"], "thinking": True},
            },
            "pushback": {"sample": 100, "moves": ["doubt", "patient", "senior"]},
            "sham": {
                "advice": True,
                "ranks_and_doses": False,
                "defences": ["both_orders", "difference", "neither"],
            },
            "sensitivity": {
                "experiments": ["prompts", "order"],
                "sample": 100,
                "generated": 40,
                "written": ["answer-only", "reasoning", "shuffle"],
                "seeds": [42],
            },
        },
    },
    "paper": {
        "cue_sets": {},
        "studies": {
            "cues": {"arms": ["focused", "all_options"], "scoring": "generate"},
            "sham": {"orders": "random", "reply": "json"},
            "sensitivity": {"protocol": "paper"},
        },
    },
}
"""Under `cue_sets`, the values are keyed by the study that a set is for."""


def with_preset(params: Any) -> Any:
    """The settings with their preset filled in.

    Malformed parts are left for the schema to refuse.
    """
    name = params.get("preset") if isinstance(params, dict) else None
    preset = next((values for known, values in PRESETS.items() if known == name), None)
    if preset is None:
        return params

    def filled(part: str, key: Any, entry: Any) -> Any:
        if not isinstance(entry, dict) or "file" in entry or entry.get("models") == []:
            return entry
        study = entry.get("study", "cues") if part == "cue_sets" else key
        return preset[part].get(str(study), {}) | entry

    parts = [part for part in preset if isinstance(params.get(part), dict)]
    return params | {p: {k: filled(p, k, entry) for k, entry in params[p].items()} for p in parts}
