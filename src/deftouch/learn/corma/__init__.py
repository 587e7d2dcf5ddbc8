"""CoRMA: an assembly policy that infers its contact context from force."""
