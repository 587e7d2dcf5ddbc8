"""What each cause of failure means."""

GUARD_CAUSES = {
    "over_force": "the force passed the task's limit",
    "over_torque": "the torque about the tool's axis passed its limit",
    "over_speed": "the tool moved at over twice its speed limit",
    "out_of_workspace": "the tool left its workspace",
    "bad_reading": "a sensor gave a value that is not finite",
    "bad_action": "the policy asked for a set-point that is not finite, or far away",
}
CAUSES = GUARD_CAUSES | {
    "penetration": "rigid parts sank into each other, so the simulation cannot be trusted",
    "unstable_simulation": "the simulation diverged",
    "spoiled_by_probe": "the assembly was sound until the closing probe",
    "nothing_to_assemble": "the part or its socket was missing",
    "no_contact": "the tool never touched the work",
    "missed_hole": "the part touched, but never found the opening",
    "not_seated": "the part entered, but stopped short of its seat",
    "too_deep": "the part went past its seat",
    "not_covered": "too little of the region was wiped",
    "lost_contact": "the eraser left the surface during the stroke",
    "not_turned": "the object hardly turned",
    "wrong_way": "the object turned against the prompt",
    "not_far_enough": "the object stopped short of the prompted angle",
    "too_far": "the object passed the prompted angle",
}
