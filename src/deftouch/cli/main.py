"""The `deftouch` command."""

import json
import sys
from collections.abc import Sequence

import tyro

from deftouch.cli.backbone import backbone
from deftouch.cli.calibrate import calibrate
from deftouch.cli.check import check
from deftouch.cli.collect import collect
from deftouch.cli.compare import compare
from deftouch.cli.convert import convert
from deftouch.cli.demo import demo
from deftouch.cli.eval import evaluate
from deftouch.cli.inspect import inspect
from deftouch.cli.record import record
from deftouch.cli.reproduce import reproduce
from deftouch.cli.run import run
from deftouch.cli.serve import serve
from deftouch.cli.teach import teach
from deftouch.cli.train import assembly, prompt
from deftouch.core.errors import DeftouchError

USER_MISTAKE, INTERRUPTED = 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    training = tyro.extras.SubcommandApp()
    for method in (assembly, prompt):
        training.command(method)
    app = tyro.extras.SubcommandApp()
    app.command(demo)
    app.command(name="eval")(evaluate)
    for command in (
        inspect,
        convert,
        check,
        collect,
        backbone,
        teach,
        run,
        record,
        serve,
        calibrate,
        compare,
        reproduce,
    ):
        app.command(command)
    app.command(training, name="train", help="Train an assembly policy or a prompted policy.")
    try:
        status = app.cli(
            prog="deftouch",
            description="Teach a robot arm to work by feel. Start with: deftouch demo",
            args=arguments,
            config=(tyro.conf.FlagCreatePairsOff,),
        )
    except (DeftouchError, OSError) as error:
        print(f"deftouch: {error}", file=sys.stderr)
        if "--json" in arguments:
            print(json.dumps({"ok": False, "error": str(error)} | getattr(error, "details", {})))
        return USER_MISTAKE
    except KeyboardInterrupt as interrupt:
        print("deftouch: interrupted.", *getattr(interrupt, "__notes__", ()), file=sys.stderr)
        return INTERRUPTED
    return status or 0
