"""`orexis.check_theory` and `orexis.check_model`."""

from typing import Any

from orexis.agents.config import AgentConfig, resolve_agent_config
from orexis.agents.model import Model
from orexis.agents.registry import AGENTS
from orexis.agents.user_code.definitions import validate_class_definition
from orexis.errors import OrexisError
from orexis.plugins.loader import PluginLoader
from orexis.plugins.user_errors import wrap_user_errors
from orexis.simulation.diagnostics import check_agent_class
from orexis.theories.theory import Theory


def check_theory(theory: type[Theory] | Theory | str) -> None:
    """Run a theory on synthetic data, and raise `OrexisError` with the file and line of a mistake.

    It finds misspelt hooks, reserved names, wrong shapes, NaN, writes to arguments, state outside
    the instance, and state that leaks between subjects.

    Args:
        theory: A class, an instance with its parameters set, or `"file.py:Class"`.
    """
    check_agent_class(_create_config(theory, Theory))


def check_model(model: type[Model] | Model | str) -> None:
    """Check a model as `check_theory` checks a theory.

    It also finds invalid probabilities, and a `compute_policy` that changes an attribute.

    Args:
        model: A class, an instance with its parameters set, or `"file.py:Class"`.
    """
    check_agent_class(_create_config(model, Model))


def _create_config(source: Any, base_class: type[Theory | Model]) -> AgentConfig:
    loader = PluginLoader()
    target = AGENTS.resolve_definition(source, loader).target if isinstance(source, str) else source
    component_class = target if isinstance(target, type) else type(target)
    if not issubclass(component_class, base_class):
        raise OrexisError(f"{source} is not a subclass of orexis.{base_class.__name__}.")
    if isinstance(target, type):
        return resolve_agent_config(target.__name__, {"theory": target}, loader)
    with wrap_user_errors(f"Invalid class {component_class.__name__}"):
        validate_class_definition(component_class)
    return AgentConfig(
        component_class.__name__, target, {}, plugin=loader.load_object(component_class)
    )
