"""Make the image backbone that a policy's cameras need."""

from pathlib import Path

from deftouch.core.errors import DeftouchError, needing_extra
from deftouch.core.progress import Progress, silent
from deftouch.policy.backbone import BackboneName
from deftouch.policy.base import BundlePolicy, Prompted
from deftouch.workflows.load import as_policy


def backbone(policy: BundlePolicy | str | Path, *, progress: Progress = silent) -> Path:
    """The ONNX file of a policy's backbone. The first call downloads the model and exports it."""
    runner = as_policy(policy)
    name = prepared(_name_for(runner), progress)
    runner.with_cameras()  # It refuses a damaged file, or other weights.
    return name.path


def seeing(policy: Prompted, progress: Progress, spare_cores: int = 0) -> Prompted:
    """The policy with its cameras on. A server has a backbone of its own."""
    if policy.folder is not None:
        prepared(_name_for(policy), progress)
    return policy.with_cameras(spare_cores)


def _name_for(policy: object) -> BackboneName:
    if not isinstance(policy, BundlePolicy) or (vision := policy.contract.execution.get("vision")) is None:
        raise DeftouchError(
            "This policy was trained without cameras. They are for wipe, turn and plug, and for policies trained on "
            "data from `deftouch collect TASK --cameras`."
        )
    return BackboneName(**vision["backbone"])


def prepared(name: BackboneName, progress: Progress) -> BackboneName:
    if not name.path.exists():
        progress("backbone", 0, 1, f"fetching {name.model}")
        with needing_extra("vision", "Making the image backbone"):
            from deftouch.learn.vision.backbone import export_backbone
        export_backbone(name)
        progress("backbone", 1, 1)
    return name
