"""Holds a stand-in's callers to the installed SDK's own signatures."""

import ast
import inspect
import re
from pathlib import Path

TYPES = {"float": (int, float), "int": (int,), "str": (str,), "bool": (bool,), "list[float]": (list,)}


def checked(real, stand_in):
    """A class that takes the place of `real`. Its every call must fit `real`, and is then made on a `stand_in`."""

    class Checked:
        def __init__(self, *arguments, **options):
            require_fit(real, "__init__", arguments, options)
            self._made = stand_in(*arguments, **options)

        def __getattr__(self, name):
            assert hasattr(real, name), f"{real.__name__} has no {name}"
            found = getattr(self._made, name)
            assert callable(found) == callable(getattr(real, name)), f"{name} is used as the wrong kind of member"
            if not callable(found):
                return found

            def call(*arguments, **options):
                shape = name, tuple(map(type, arguments)), tuple(options)
                if shape not in fitting:
                    require_fit(real, name, arguments, options)
                    fitting.add(shape)
                return found(*arguments, **options)

            return call

    fitting = set()
    return Checked


def require_fit(real, name, arguments, options):
    method = getattr(real, name)
    if inspect.isfunction(method):
        signature = inspect.signature(method)
        signature.bind(None, *arguments, **options)
        # A keyword that only **kwargs takes must at least be one that the SDK looks up.
        for keyword in options.keys() - signature.parameters.keys():
            sources = Path(inspect.getfile(real)).parents[1].rglob("*.py")
            assert any(f"kwargs.get('{keyword}'" in path.read_text("utf-8") for path in sources), keyword
    else:  # pybind11 states its signatures only in the docstring.
        overloads = re.findall(rf"^(?:\d+\. )?{name}\((.*)\) -> ", method.__doc__, re.MULTILINE)
        assert any(_fits(one, arguments, options) for one in overloads), f"{name}{arguments} fits none of {overloads}"


def _fits(written, arguments, options):
    declared = ast.parse(f"def f({re.sub(r'<.*?>', 'None', written)}): pass").body[0].args
    parameters = {one.arg: ast.unparse(one.annotation) for one in declared.args[1:]}
    given = dict(zip(parameters, arguments, strict=False)) | options
    needed = list(parameters)[: len(parameters) - len(declared.defaults)]
    if len(arguments) > len(parameters) or not set(needed) <= given.keys() <= parameters.keys():
        return False
    return all(
        isinstance(value, TYPES[kind]) if (kind := parameters[key]) in TYPES else kind.endswith(type(value).__name__)
        for key, value in given.items()
    )
