"""CTP: a policy that takes its contact from one demonstration."""
