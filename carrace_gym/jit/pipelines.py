"""numba's compiler, changed for the package's own functions alone."""

import gc
from typing import Any

from numba import _dynfunc
from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.core.types.misc import unliteral

from carrace_gym.jit.cache import digest

# These serve closures, array expressions and other things that the kernels do not use.
_NEEDLESS_PASSES = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.MakeFunctionToJitFunction,
    untyped_passes.InlineInlinables,
    untyped_passes.FindLiterallyCalls,
    untyped_passes.LiteralUnroll,
    untyped_passes.LiteralPropagationSubPipelinePass,
    typed_passes.InlineOverloads,
    typed_passes.NopythonRewrites,
)


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """Is optimised once. numba's earlier rounds serve reference counts, which kernels lack."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        manager, builder = self._codegen._module_pass_manager()
        manager.run(self._final_module, builder)


class KernelCompiler(Compiler):  # type: ignore[misc]
    """Puts a hash of the argument types into each function's symbol.

    numba names a record type by a count within the process, so code that two processes cached
    could otherwise share a symbol, and one be linked in the other's place.
    """

    library = _Library

    def define_pipelines(self) -> Any:
        function = self.state.func_id
        function.unique_id = int(digest(function.unique_id, self.state.args), 16)
        (pipeline,) = super().define_pipelines()
        if not self.state.flags.nrt:
            pipeline.passes = [each for each in pipeline.passes if each[0] not in _NEEDLESS_PASSES]
            pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        self.state.flags.noalias = getattr(function, "is_unaliased", False)
        if not self.state.flags.nrt:
            self.state.library = self.library(self.state.targetctx.codegen(), function.__qualname__)
            self.state.library.enable_object_caching()
        # The compiler makes millions of objects, which the collector would walk again and again.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class _UnfinishedLibrary(_Library):
    """LLVM code that is left for its caller to optimise and to turn into machine code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class HelperCompiler(KernelCompiler):
    """For functions that only kernels call. A kernel gets its own copy of each, so to finish them
    one by one, as numba would, doubles the time that compiling takes."""

    library = _UnfinishedLibrary

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.flags.no_compile = True
        compiled = super().compile_extra(function)

        # numba finds a callee's code by its entry point, which here has no address.
        description = compiled.fndesc
        entry_point = _dynfunc.make_function(
            description.lookup_module(), function.__name__, "", 0, compiled.environment, None
        )
        state.targetctx.insert_user_function(entry_point, description, [state.library])
        return compiled._replace(entry_point=entry_point)


class Helper(CPUDispatcher):  # type: ignore[misc]
    """Is compiled once for a type of argument, where numba would do so for each constant."""

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError("Only a kernel can call this, since it has no machine code of its own.")

    def get_call_template(self, args: Any, kws: Any) -> Any:
        return super().get_call_template([unliteral(each) for each in args], kws)
