"""One function per job that a user does."""
