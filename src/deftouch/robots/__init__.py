"""Drivers, and the process that servos an arm through them."""
