"""Tasks as reinforcement-learning environments."""
