"""Spend less time in LLVM than Numba would. It takes Numba's private classes.

A step is compiled only as far as LLVM IR, for kernels to link. Numba would optimise it and generate
its machine code, and then do both again inside each caller. A large kernel is optimised without
unrolling its loops, which would double the time in LLVM and make it no faster.
"""

from contextlib import suppress
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numba
from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import register_jitable

_STEPS_OF_A_LARGE_KERNEL = 50


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _pass_builder(self, unroll: bool = False) -> Any:
        options = llvm.create_pipeline_tuning_options(speed_level=int(numba.config.OPT))
        options.loop_vectorization = True
        options.loop_unrolling = options.loop_interleaving = unroll
        return llvm.create_pass_builder(self._codegen._tm, options)

    def _optimize_functions(self, module: Any) -> None:
        """Only move variables to registers, and tidy up, before the function is inlined."""
        module.data_layout, passes = self._codegen._data_layout, llvm.ModulePassManager()
        passes.add_always_inliner_pass()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._pass_builder())

    def _optimize_final_module(self) -> None:
        functions = [each for each in self._final_module.functions if not each.is_declaration]
        is_large = len(functions) > _STEPS_OF_A_LARGE_KERNEL
        for function in functions:
            if is_large and function.name.startswith("_ZN7cpython"):  # it only unpacks arguments
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")
        builder = self._pass_builder(unroll=not is_large)
        builder.getModulePassManager().run(self._final_module, builder)


class _StepLibrary(_KernelLibrary):
    codegen = SimpleNamespace(set_env=lambda *_: None)  # there is no machine code to tell

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


def _compiler(library: type, *arguments: Any, **options: Any) -> Any:
    compiler = Compiler(*arguments, **options)
    compiler.state.library = library(compiler.state.targetctx.codegen(), library.__name__)
    compiler.state.library.enable_object_caching()
    return compiler


@cache
def _libraries_work() -> bool:
    """Try them on a tiny kernel, once, when the first real one is compiled."""
    with suppress(Exception):
        double = register_jitable(pipeline_class=partial(_compiler, _StepLibrary))(lambda x: 2 * x)
        compile_kernel = numba.njit(pipeline_class=partial(_compiler, _KernelLibrary))
        return bool(compile_kernel(lambda x: double(x) + 1)(3) == 7)
    return False


def _checked_compiler(library: type, *arguments: Any, **options: Any) -> Any:
    return (partial(_compiler, library) if _libraries_work() else Compiler)(*arguments, **options)


# Each is a `pipeline_class`: ours where that works, and otherwise Numba's own.
kernel_compiler = partial(_checked_compiler, _KernelLibrary)
step_compiler = partial(_checked_compiler, _StepLibrary)
