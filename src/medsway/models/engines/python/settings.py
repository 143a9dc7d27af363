"""The keys of `engine: python` in params.yaml."""

import ast
import re
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import Field, field_validator

from medsway.core.errors import MedswayError
from medsway.models.engines.python.imports import read_source
from medsway.models.network.entry import RemoteEntry, Variable
from medsway.models.network.inputs import INPUTS, check_inputs


class PythonSettings(RemoteEntry):
    """An application that one function of the project calls."""

    engine: Literal["python"] = Field(description="An application behind one Python function.")
    function: str = Field(
        description="A file of the project and a function in it, plain or async, as in "
        "ward.py:answer. Any edit to it, or to a file of the project that it imports, starts a "
        "new epoch. An exception is retried, or treated as its HTTP status if it has one. A "
        "plain function runs in threads, so set `concurrency: 1` if yours cannot. One that "
        "passes `timeout` is abandoned, not stopped."
    )
    secrets: list[Variable] = Field(
        [],
        description="Environment variables to hide wherever they come back, besides those whose "
        "names end in KEY, TOKEN, SECRET or PASSWORD.",
    )

    @field_validator("function")
    @classmethod
    def _check_function(cls, function: str) -> str:
        if not re.fullmatch(r"[^:\\]+\.py:\w+", function):
            raise ValueError("write a file and a function in it, such as ward.py:answer")
        if function.startswith("/") or ".." in PurePosixPath(function).parts:
            raise ValueError("give a file inside the project, so that it is kept with the results")
        return function

    @property
    def own_python(self) -> str:
        return self.function.partition(":")[0]

    @property
    def function_name(self) -> str:
        return self.function.partition(":")[2]

    @property
    def destination(self) -> str:
        """It is never `local`, because the function may send the text anywhere."""
        return self.function

    def source(self, root: Path) -> bytes:
        try:
            return read_source(root / self.own_python)
        except OSError as error:
            raise MedswayError(f"{self.own_python}: {error.strerror}") from None

    def input_names(self, source: bytes) -> list[str]:
        """The inputs that the function names as parameters, read without running the file."""
        try:
            statements = ast.parse(source).body
        except (SyntaxError, ValueError) as error:
            raise MedswayError(f"{self.own_python}: {error}".replace("<unknown>, ", "")) from None
        defined = {
            one.name: one.args
            for one in statements
            if isinstance(one, ast.FunctionDef | ast.AsyncFunctionDef)
        }
        if (signature := defined.get(self.function_name)) is None:
            raise MedswayError(
                f"{self.own_python} has no `def {self.function_name}` at its top level; "
                f"it defines: {', '.join(defined) or 'no function'}"
            )
        required = signature.args[: len(signature.args) - len(signature.defaults)]
        keywords = zip(signature.kwonlyargs, signature.kw_defaults, strict=True)
        required += [parameter for parameter, default in keywords if default is None]
        named = [*signature.args, *signature.kwonlyargs]
        names = [one.arg for one in named if one in required or one.arg in INPUTS]
        try:
            check_inputs(names)
        except ValueError as error:
            raise MedswayError(f"{self.function} {error}") from None
        return names
