"""Overshadowing: a cue that is trained in compound with another gains less than it would alone."""

from orexis.paradigms import Cue, Experiment, Outcome, Phase, Test, Trial, falls

TEST = Test("tone", Trial(Cue("tone")))

experiment = Experiment(
    "overshadowing",
    cues=["tone", "light"],
    groups={
        "alone": [Phase("training", Trial(Cue("tone"), Outcome("pellet")), trials=100), TEST],
        "compound": [
            Phase("training", Trial(Cue("tone", "light"), Outcome("pellet")), trials=100),
            TEST,
        ],
    },
    subjects=200,
)


@experiment.phenomenon("Overshadowing")
def overshadowing(data):
    """The tone's value is lower by a quarter or more after training in compound."""
    values = {group: data[group, "tone", "value"] for group in experiment.groups}
    return falls(values["alone"], values["compound"]), values
