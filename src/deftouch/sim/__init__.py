"""MuJoCo rigs, tasks and scripted demonstrators."""
