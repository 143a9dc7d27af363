"""A scratch project whose commands run in this process. DVC is real; only its shell is skipped."""

import io
import logging
import os
import shlex
import subprocess
import sys
from contextlib import ExitStack, chdir, contextmanager, redirect_stderr, redirect_stdout
from unittest import mock

from medsway.cli import main
from tests.project import REPOSITORY, Scratch, run_stages


class InProcess(Scratch):
    doomed_stage = ""
    """A command with this in it runs in a process of its own, `child`, which a test may kill."""
    child = None

    @classmethod
    def copy_of(cls, original, root):
        return cls(original.copy(root).root)

    @contextmanager
    def entered(self, **env):
        output, env = io.StringIO(), self.env | env
        with (
            chdir(self.root),
            # The Hub's client reads this variable only when it is imported.
            mock.patch("huggingface_hub.constants.HF_HUB_OFFLINE", "HF_HUB_OFFLINE" in env),
            mock.patch.dict(os.environ, env, clear=True),
            redirect_stdout(output),
            redirect_stderr(output),
        ):
            yield output

    def run(self, *command, check=True, **env):
        program, *arguments = map(str, command)
        # DVC prints JSON through a console that holds on to the first stream it saw.
        if program not in ("medsway", "dvc") or (program == "dvc" and "--json" in arguments):
            return super().run(*command, check=check, **env)
        with self.entered(**env) as output:
            status = main(arguments) if program == "medsway" else self._dvc(arguments)
        assert not check or status == 0, output.getvalue()
        return subprocess.CompletedProcess(command, status, output.getvalue())

    def stages(self, *afterwards):
        """Without DVC, and so with nothing in its cache."""
        with self.entered():
            run_stages(*afterwards)

    def repro_with_code(self, folder):
        """`dvc repro` in one new interpreter, which imports medsway from this folder."""
        project = f"InProcess({str(self.root)!r})"
        script = f"from {__name__} import InProcess; print(*{project}.repro(), sep=', ')"
        path = os.pathsep.join([str(folder), str(REPOSITORY)])
        printed = self.run(sys.executable, "-c", script, PYTHONPATH=path).stdout
        return set(printed.splitlines()[-1].split(", "))

    def _dvc(self, arguments):
        import dvc.cli

        with ExitStack() as patches:
            patches.enter_context(mock.patch("dvc.stage.run._run", self._stage))
            # DVC's log keeps the streams that there were at its import, which may be closed.
            for handler in logging.getLogger("dvc").handlers:
                patches.enter_context(mock.patch.object(handler, "stream", sys.stdout))
            return dvc.cli.main(arguments)

    def _stage(self, executable, command, cwd, env, **_):
        from dvc.stage.exceptions import StageCmdFailedError

        def run():
            with chdir(cwd), mock.patch.dict(os.environ, env, clear=True):
                return main(shlex.split(command)[1:])

        if not command.startswith("medsway "):  # A stage of the user's own.
            status = subprocess.call(command, shell=True, cwd=cwd, env=env)
        elif self.doomed_stage and self.doomed_stage in command:
            status = self._forked(run)
        else:
            status = run()
        if status:
            raise StageCmdFailedError(command, status)

    def _forked(self, run):
        if child := os.fork():
            self.child = child
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        try:
            os._exit(run())
        finally:
            os._exit(99)
