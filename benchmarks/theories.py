"""The training steps per second of each theory and model on one core, relative to vanilla."""

from pathlib import Path

from common import measure_training_rates, pin_to_one_core

from orexis.agents.registry import AGENTS

EXAMPLES_DIRECTORY = Path(__file__).parent.parent / "examples"
USER_AGENTS = [
    f"{EXAMPLES_DIRECTORY}/craving.py:Craving",
    f"{EXAMPLES_DIRECTORY}/pearce_hall.py:PearceHall",
]


def main() -> None:
    pin_to_one_core()
    agents = [*AGENTS.built_ins, *USER_AGENTS]
    rates = measure_training_rates([{"agents": [agent]} for agent in agents], 200_000)
    for agent, rate in zip(agents, rates, strict=True):
        print(f"{agent.rpartition(':')[2]:<14}{rate:>10,.0f} steps/s{rate / rates[0]:>6.2f}×")
    craftax_study = {"agents": ["vanilla"], "world": {"name": "craftax"}}
    print(f"vanilla in Craftax: {measure_training_rates([craftax_study], 50_000)[0]:,.0f} steps/s")


if __name__ == "__main__":
    main()
