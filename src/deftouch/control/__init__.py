"""The control loop and what sits between a policy and an arm."""
