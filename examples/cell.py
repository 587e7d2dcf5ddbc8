"""A cell's controller: two cycles, with a reset after any stop. Usage: python cell.py ROBOT.toml [TARGET]"""

import sys

import deftouch

robot_file, target = [*sys.argv[1:], None][:2]

with deftouch.connect(robot_file) as robot:
    order = robot.prepare("peg")
    for _ in range(2):
        outcome = robot.run(order, target=target)
        print(outcome.success, outcome.cause, f"{outcome.depth_mm:.1f} mm deep, {outcome.peak_force_n:.0f} N at most")
        if outcome.stopped:
            input("Clear the fault, and press Enter.")
            robot.reset()
