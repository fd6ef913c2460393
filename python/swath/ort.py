"""ONNX Runtime's Python interface, on Swath.

A program that uses ONNX Runtime changes only its import::

    import swath.ort as ort

    outputs = ort.InferenceSession("net.onnx").run(None, {"x": x})

Options that only tune ONNX Runtime have no effect. Those that could change an answer raise
`swath.Error`.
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
    """How far ONNX Runtime rewrites a graph. Swath runs all its own passes at every level."""

    ORT_DISABLE_ALL = 0
    """Asks for no rewrites."""
    ORT_ENABLE_BASIC = 1
    """Asks for the rewrites that stay within ONNX's own operators."""
    ORT_ENABLE_EXTENDED = 2
    """Also asks for fused operators."""
    ORT_ENABLE_LAYOUT = 3
    """Also asks for changes of layout."""
    ORT_ENABLE_ALL = 99
    """Asks for every rewrite."""


class ExecutionMode(enum.IntEnum):
    """Whether ONNX Runtime runs independent nodes at once. Swath runs one step at a time."""

    ORT_SEQUENTIAL = 0
    """Asks for one node at a time."""
    ORT_PARALLEL = 1
    """Asks for independent nodes to run at once."""


class ExecutionOrder(enum.IntEnum):
    """How ONNX Runtime orders a graph's nodes. Swath chooses its own order."""

    DEFAULT = 0
    """Asks for a plain topological order."""
    PRIORITY_BASED = 1
    """Asks for an order that follows the nodes' priorities."""
    MEMORY_EFFICIENT = 2
    """Asks for an order that saves memory."""


def _refuse(option: str) -> NoReturn:
    raise swath.Error(f"{option} could change the model's answers, and swath.ort does not have it")


@dataclass(slots=True)
class SessionOptions:
    """Options for an `InferenceSession`.

    Swath follows `intra_op_num_threads`. Most other fields tune what Swath decides for itself, so
    they are accepted and have no effect.
    """

    intra_op_num_threads: int = 0
    """The session's number of threads. With 0, it shares Swath's default context."""
    inter_op_num_threads: int = 0
    """Has no effect: Swath runs one step at a time."""
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    """Has no effect: Swath runs all its passes."""
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    """Has no effect: Swath runs one step at a time."""
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    """Has no effect: Swath chooses the order of steps."""
    enable_cpu_mem_arena: bool = True
    """Has no effect: a run's tensors always share one block of memory."""
    enable_mem_pattern: bool = True
    """Has no effect: Swath always plans its memory for each set of input shapes."""
    enable_mem_reuse: bool = True
    """Has no effect: Swath always reuses the memory of tensors that are no longer needed."""
    use_deterministic_compute: bool = False
    """Has no effect: a result always has the same bits on every run."""
    use_per_session_threads: bool = True
    """Has no effect: `intra_op_num_threads` decides whether the session has its own threads."""
    log_severity_level: int = -1
    """Has no effect: Swath keeps no log."""
    log_verbosity_level: int = 0
    """Has no effect: Swath keeps no log."""
    logid: str = ""
    """Has no effect: Swath keeps no log."""
    enable_profiling: bool = False
    """Gives a warning if set, since no profile is written. Use `swath.Model.profile`."""
    profile_file_prefix: str = "onnxruntime_profile_"
    """Has no effect, since no profile is written."""
    optimized_model_filepath: str = ""
    """Must stay empty, since Swath saves no rewritten model."""
    _entries: dict[str, str] = field(default_factory=dict, init=False)
    _lengths: dict[str, int] = field(default_factory=dict, init=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Stores a configuration entry, which has no effect.

        It takes the keys that only tune ONNX Runtime, and any key that is being switched off. Other
        entries could change the answers, and raise `swath.Error`.
        """
        is_default = value == ("ONNX" if key == "session.load_model_format" else "0")
        if not (key.startswith(_TUNING_KEYS) or is_default):
            _refuse(f"the entry {key!r} = {value!r}")
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        """Returns a stored configuration entry, or raises `RuntimeError` if there is none."""
        if key not in self._entries:
            raise RuntimeError(f"the options have no entry {key!r}")
        return self._entries[key]

    def add_free_dimension_override_by_name(self, name: str, length: int) -> None:
        """Makes `get_inputs` and `get_outputs` show `length` for the dimension called `name`.

        A run may still have any length, since Swath plans for each shape that it is given.
        """
        self._lengths[name] = length

    def add_free_dimension_override_by_denotation(self, denotation: str, length: int) -> None:
        """Has no effect: Swath plans for each shape that it is given."""

    def add_initializer(self, *arguments: Any) -> NoReturn:
        """Raises `swath.Error`, since Swath cannot replace a model's weights."""
        _refuse("add_initializer")

    def add_external_initializers(self, *arguments: Any) -> NoReturn:
        """Raises `swath.Error`, since Swath cannot replace a model's weights."""
        _refuse("add_external_initializers")

    def add_external_initializers_from_files_in_memory(self, *arguments: Any) -> NoReturn:
        """Raises `swath.Error`, since Swath reads external data only from files."""
        _refuse("add_external_initializers_from_files_in_memory")

    def register_custom_ops_library(self, *arguments: Any) -> NoReturn:
        """Raises `swath.Error`, since Swath runs no custom operators."""
        _refuse("register_custom_ops_library")


@dataclass(slots=True)
class RunOptions:
    """Options for one call of `InferenceSession.run`."""

    terminate: bool = False
    """If it is set as a run starts, the run raises `swath.Error`. It is not read again."""
    only_execute_path_to_fetches: bool = False
    """Has no effect: Swath always runs only what the requested outputs need."""
    log_severity_level: int = -1
    """Has no effect: Swath keeps no log."""
    log_verbosity_level: int = 0
    """Has no effect: Swath keeps no log."""
    logid: str = ""
    """Has no effect: Swath keeps no log."""

    def add_run_config_entry(self, key: str, value: str) -> None:
        """Has no effect: these entries steer ONNX Runtime's memory and its other devices."""

    def add_active_adapter(self, *arguments: Any) -> NoReturn:
        """Raises `swath.Error`, since Swath has no LoRA adapters."""
        _refuse("add_active_adapter")


@dataclass
class NodeArg:
    """An input or output, as the model declares it."""

    name: str
    """The name, as `InferenceSession.run` takes it."""
    type: str
    """The type in ONNX's notation, such as `tensor(float)`."""
    shape: list[int | str | None]
    """The length of each axis. One that may change is shown by its name, or as None."""


@dataclass
class ModelMetadata:
    """The fields that describe an ONNX file. A text that the file lacks is empty."""

    producer_name: str
    """The tool that wrote the file."""
    graph_name: str
    """The name of the main graph."""
    domain: str
    """The model's namespace, such as `org.example`."""
    description: str
    """The model's `doc_string`."""
    graph_description: str
    """The main graph's `doc_string`."""
    version: int
    """The file's `model_version`, or `2**63 - 1` if it states none."""
    custom_metadata_map: dict[str, str]
    """The file's `metadata_props`."""


class InferenceSession:
    """A model that runs on the CPU. Many threads may run it at once."""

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
        """Loads an ONNX file from its path or its bytes.

        A provider other than `CPUExecutionProvider` gives a warning. `provider_options`,
        `disabled_optimizers` and `enable_fallback` have no effect.
        """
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
        """Runs the model on a dict of arrays by input name, and returns a list of its outputs.

        The list follows `output_names`. If that is None or empty, it has every output, in the
        model's order.
        """
        if run_options is not None and run_options.terminate:
            raise swath.Error("the run was cancelled: terminate is set")
        names = output_names or self._outputs
        for name in output_names or ():
            if name not in self._outputs:
                raise swath.Error(f"the model has no output {name!r}. It has {self._outputs}")
        outputs = self._model.run(input_feed, names)
        return [outputs[name] for name in names]

    def get_inputs(self) -> list[NodeArg]:
        """Describes the inputs that a run must be given."""
        return [self._node_arg(value) for value in self._model.inputs]

    def get_outputs(self) -> list[NodeArg]:
        """Describes the outputs, with the types and shapes that the file declares."""
        return [self._node_arg(value) for value in self._model.outputs]

    def get_modelmeta(self) -> ModelMetadata:
        """Returns the fields that describe the model's file."""
        return ModelMetadata(**self._header, custom_metadata_map=self._model.metadata)

    def get_session_options(self) -> SessionOptions:
        """Returns the options that the session was made with."""
        return self._options

    def get_providers(self) -> list[str]:
        """Returns a list whose one item is `CPUExecutionProvider`."""
        return [_CPU]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        """Returns a dict from `CPUExecutionProvider` to its options, of which there are none."""
        return {_CPU: {}}

    def set_providers(self, providers: Any = None, provider_options: Any = None) -> None:
        """Warns of any provider other than `CPUExecutionProvider`, and changes nothing."""
        _warn_of_other_providers(providers)

    def enable_fallback(self) -> None:
        """Has no effect, since there is only one provider."""

    def disable_fallback(self) -> None:
        """Has no effect, since there is only one provider."""

    def end_profiling(self) -> str:
        """Returns an empty file name, since no profile is written."""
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
    """Returns a list whose one item is `CPUExecutionProvider`."""
    return [_CPU]


get_all_providers = get_available_providers


def get_device() -> str:
    """Returns `CPU`, the only device that this module uses."""
    return "CPU"


def set_seed(seed: int) -> NoReturn:
    """Raises `swath.Error`, since ignoring a seed could change a model's answers."""
    _refuse("set_seed")


def _do_nothing(*arguments: Any) -> None:
    """Has no effect: Swath keeps no log, and sends no telemetry."""


set_default_logger_severity = set_default_logger_verbosity = _do_nothing
enable_telemetry_events = disable_telemetry_events = _do_nothing
