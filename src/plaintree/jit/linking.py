"""Compile a step only as far as LLVM's intermediate form, for kernels to link.

Numba would optimise each step and make machine code of it, and again inside each caller. That is a
third of the wait for a first fit, and would grow whenever a long function was split.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    codegen = SimpleNamespace(set_env=lambda *_: None)  # there is no machine code to tell

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class StepCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), "step")
