"""`deftouch backbone`."""

import deftouch
from deftouch.cli.output import print_result, showing_progress


def backbone(policy: str, /, *, json: bool = False) -> None:
    """Export the image backbone that a policy's cameras need, as one ONNX file that runs without torch.

    Example: deftouch backbone plug

    Args:
        policy: wipe, turn or plug, or a folder that `train prompt` wrote.
        json: Print one JSON object instead of text.
    """
    with showing_progress() as progress:
        path = deftouch.backbone(policy, progress=progress)
    text = f"The backbone is {path}.\nOn another machine, copy it into ~/.cache/deftouch or DEFTOUCH_BACKBONES."
    print_result({"path": str(path)}, text, as_json=json)
