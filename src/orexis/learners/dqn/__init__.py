"""Deep Q-learning: settings, network, replay buffer and learner."""
