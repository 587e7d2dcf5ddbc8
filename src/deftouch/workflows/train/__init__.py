"""Train a policy of either method. Only these jobs need torch, so they import it when called."""

from deftouch.workflows.train.assembly import train_assembly
from deftouch.workflows.train.prompt import train_prompt

__all__ = ["train_assembly", "train_prompt"]
