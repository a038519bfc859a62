"""The learners that a study can name. Each entry is a subclass of `LearnerSettings`."""

from orexis.plugins.registry import Registry

DEFAULT_LEARNER = "dqn"

LEARNERS = Registry(
    "learner",
    "orexis.learners",
    {
        "dqn": "orexis.learners.dqn.settings:DQNSettings",
    },
)
