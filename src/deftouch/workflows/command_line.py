"""A job as the command that would repeat it."""

import shlex


def command_line(*words: str, **options: object) -> str:
    """An option that is None or False is left out, one that is True is a flag, and a list gives several values."""
    spelled = ["deftouch", *words]
    for name, value in options.items():
        if value is not None and value is not False:
            values = [] if value is True else value if isinstance(value, list | tuple) else [value]
            spelled += [f"--{name.replace('_', '-')}", *map(str, values)]
    return shlex.join(spelled)
