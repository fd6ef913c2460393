"""ONNX Runtime's Python interface, on Swath.

import swath.ort as ort
outputs = ort.InferenceSession("net.onnx").run(None, {"x": x})
"""

import enum
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import swath
from swath._model_header import read_header

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "RunOptions",
    "SessionOptions",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_seed",
]

# The release of ONNX Runtime whose interface this follows. Programs compare it with their needs.
__version__ = "1.32.0"

_CPU = "CPUExecutionProvider"

# How the keys of `add_session_config_entry` start, for those that steer only ONNX Runtime's
# threads, memory, checks and rewrites.
_TUNING_KEYS = (
    "ep.",
    "memory.",
    "mlas.disable_",
    "optimization.disable_",
    "optimization.enable_cast_chain_elimination",
    "optimization.memory_",
    "optimization.minimal_build_",
    "session.allow_released_opsets_only",
    "session.disable_",
    "session.dynamic_block_base",
    "session.enable_quant_qdq_cleanup",
    "session.force_spinning_stop",
    "session.graph_optimizations_",
    "session.inter_op",
    "session.intra_op",
    "session.qdqisint8allowed",
    "session.strict_shape_type_inference",
    "session.use_",
    "session.workload_type",
    "session.x64quantprecision",  # Swath's sums never saturate
)


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def _refuse(option: str) -> NoReturn:
    raise swath.Error(f"{option} could change the model's answers, and swath.ort does not have it")


@dataclass(slots=True)
class SessionOptions:
    """Swath follows `intra_op_num_threads`. The other fields tune what it decides for itself."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""
    _entries: dict[str, str] = field(default_factory=dict, init=False)
    _lengths: dict[str, int] = field(default_factory=dict, init=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Takes a key that only tunes, and any other that is being switched off."""
        is_default = value == ("ONNX" if key == "session.load_model_format" else "0")
        if not (key.startswith(_TUNING_KEYS) or is_default):
            _refuse(f"the entry {key!r} = {value!r}")
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        if key not in self._entries:
            raise RuntimeError(f"the options have no entry {key!r}")
        return self._entries[key]

    def add_free_dimension_override_by_name(self, name: str, length: int) -> None:
        """Shows in `get_inputs` and `get_outputs`. Swath plans for each shape in any case."""
        self._lengths[name] = length

    def add_free_dimension_override_by_denotation(self, denotation: str, length: int) -> None:
        pass

    def add_initializer(self, *arguments: Any) -> NoReturn:
        _refuse("add_initializer")

    def add_external_initializers(self, *arguments: Any) -> NoReturn:
        _refuse("add_external_initializers")

    def add_external_initializers_from_files_in_memory(self, *arguments: Any) -> NoReturn:
        _refuse("add_external_initializers_from_files_in_memory")

    def register_custom_ops_library(self, *arguments: Any) -> NoReturn:
        _refuse("register_custom_ops_library")


@dataclass(slots=True)
class RunOptions:
    """A run does not start while `terminate` is set."""

    terminate: bool = False
    only_execute_path_to_fetches: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""

    def add_run_config_entry(self, key: str, value: str) -> None:
        """All of them steer memory or other devices."""

    def add_active_adapter(self, *arguments: Any) -> NoReturn:
        _refuse("add_active_adapter")


@dataclass
class NodeArg:
    name: str
    # Such as "tensor(float)".
    type: str
    shape: list[int | str | None]


@dataclass
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


class InferenceSession:
    """A model from a path, or from the bytes of an ONNX file. Many threads may run it at once."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Sequence[str | tuple[str, Mapping[str, Any]]] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        *,
        disabled_optimizers: Any = None,
        enable_fallback: Any = None,
    ) -> None:
        self._options = options = sess_options or SessionOptions()
        if options.optimized_model_filepath:
            raise swath.Error("optimized_model_filepath is set, but Swath saves no rewritten model")
        if options.enable_profiling:
            warnings.warn("swath.ort writes no profile; see swath.Model.profile", stacklevel=2)
        _warn_of_other_providers(providers)
        threads = options.intra_op_num_threads
        context = swath.Context(threads) if threads > 0 else None
        self._model = swath.Model(path_or_bytes, context=context)
        is_path = isinstance(path_or_bytes, str | os.PathLike)
        # Packages read this attribute of ONNX Runtime's sessions.
        self._model_path = os.fspath(path_or_bytes) if is_path else None
        self._header = read_header(path_or_bytes)
        self._lengths = dict(options._lengths)
        self._outputs = [output.name for output in self._model.outputs]

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Returns the outputs that are named, or else all of them, in order."""
        if run_options is not None and run_options.terminate:
            raise swath.Error("the run was cancelled: terminate is set")
        names = output_names or self._outputs
        for name in output_names or ():
            if name not in self._outputs:
                raise swath.Error(f"the model has no output {name!r}. It has {self._outputs}")
        outputs = self._model.run(input_feed, names)
        return [outputs[name] for name in names]

    def get_inputs(self) -> list[NodeArg]:
        return [self._node_arg(value) for value in self._model.inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [self._node_arg(value) for value in self._model.outputs]

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(**self._header, custom_metadata_map=self._model.metadata)

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return [_CPU]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {_CPU: {}}

    def set_providers(self, providers: Any = None, provider_options: Any = None) -> None:
        _warn_of_other_providers(providers)

    def enable_fallback(self) -> None:
        pass

    def disable_fallback(self) -> None:
        pass

    def end_profiling(self) -> str:
        return ""

    def _node_arg(self, value: Any) -> NodeArg:
        element = {"float32": "float", "float64": "double", None: "undefined"}
        kind = f"tensor({element.get(value.dtype, value.dtype)})"
        kind = f"seq({kind})" if value.is_sequence else kind
        kind = f"optional({kind})" if value.is_optional else kind
        shape = () if value.is_sequence else value.shape or ()
        return NodeArg(value.name, kind, [self._lengths.get(length, length) for length in shape])


def _warn_of_other_providers(providers: Any) -> None:
    """ONNX Runtime too runs on the CPU, with a warning, when it lacks a provider."""
    for provider in providers or ():
        name = provider if isinstance(provider, str) else provider[0]
        if name != _CPU:
            warnings.warn(f"{name!r} is not available; swath.ort has {_CPU!r}", stacklevel=3)


def get_available_providers() -> list[str]:
    return [_CPU]


get_all_providers = get_available_providers


def get_device() -> str:
    return "CPU"


def set_seed(seed: int) -> NoReturn:
    _refuse("set_seed")


def _do_nothing(*arguments: Any) -> None:
    """Swath keeps no log, and reports to nobody."""


set_default_logger_severity = set_default_logger_verbosity = _do_nothing
enable_telemetry_events = disable_telemetry_events = _do_nothing
