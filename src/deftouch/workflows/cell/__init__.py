"""What the jobs on a robot share: its session, the briefing before it moves, and the moves of a trial."""
