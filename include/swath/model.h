// Whole networks, from ONNX files or built in code.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "swath/context.h"
#include "swath/device.h"
#include "swath/graph.h"
#include "swath/named_views.h"
#include "swath/tensor.h"

namespace swath {

/// What a model may ask for. Past a limit it is refused.
struct ModelLimits {
  /// For any one tensor.
  int64_t tensor_bytes = int64_t{4} << 30;
  /// Graphs within graphs, and functions within functions.
  int nesting = 32;
  /// For any one `Loop`, `Scan` or `SplitToSequence`.
  int64_t loop_trips = 1'000'000;
  /// In a file, with each call of a function counted in full.
  int64_t nodes = 1'000'000;
  /// For all the memory of one run. The default sets no limit.
  int64_t run_bytes = std::numeric_limits<int64_t>::max();
  /// For the time of one run. The default sets no limit.
  double run_seconds = std::numeric_limits<double>::infinity();
};

/// The type that matrix work is done in.
enum class Precision : uint8_t { kFloat32, kBFloat16, kFloat16 };

constexpr Names<3> names_of(Precision) { return {"precision", {"f32", "bf16", "f16"}}; }

struct ModelOptions {
  /// A request: `Model::precision` says what is in use.
  Precision precision = Precision::kFloat32;
  /// Leaves out Winograd convolution, whose weights are up to four times as large, or eight
  /// in int8.
  bool low_memory = false;
  /// Rewrites to leave out, from among `pass_names()`.
  std::vector<std::string> disabled_passes{};
  ModelLimits limits{};
  /// Such as "opencl". Steps that the device cannot run stay on the CPU.
  Device device{};
};

/// The graph rewrites, in the order in which they run.
SWATH_API std::vector<std::string> pass_names();

/// An input or output, as far as the model declares it.
struct SWATH_API ValueInfo {
  struct Dimension {
    /// -1 if it may change from run to run.
    int64_t size = -1;
    std::string name{};
  };

  std::string name;
  std::optional<DType> dtype{};
  std::optional<std::vector<Dimension>> shape{};
  /// Whether it is a list of tensors of that type and shape, and whether it may be empty. A model
  /// with either is run by `run_any`.
  bool is_sequence = false;
  bool is_optional = false;

  /// The type and shape, with `free_sizes` for the dimensions that may change: one size for all of
  /// them, or one for each. Throws if a size is missing, or the type or the rank is not declared.
  TensorInfo tensor_info(const Dims& free_sizes = {}) const;
};

/// Such as "image: float32[batch, 3, 224, 224]".
SWATH_API std::string to_string(const ValueInfo& info);

struct RunOptions {
  /// Asked between nodes, on the calling thread. If it says yes, `run` throws an `Error`.
  std::function<bool()> cancelled{};
};

/// One step of one run.
struct LayerProfile {
  std::string name;
  /// With whatever is fused into it, as in "Conv+Add+relu".
  std::string op;
  /// Empty for a step without a vector kernel of its own.
  std::string kernel;
  TensorInfo output;
  /// Seconds since the run began.
  double start = 0;
  double seconds = 0;
  /// Arithmetic as the operator is defined, so a method that saves some can pass the FMA peak.
  double flops = 0;
  /// The sizes of its inputs and outputs.
  double bytes = 0;
  /// How many bodies of `If` or `Loop` the step is inside. It is listed after the step that runs
  /// it, whose time includes its own.
  int depth = 0;
  /// Where it ran, as in `devices()`.
  std::string device{};
  /// Why it ran on the CPU, in a model that has another device.
  std::string why_on_cpu{};
};

struct SessionOptions {
  /// For each output that is fed back from run to run, the input that it becomes. By default each
  /// `present.X` becomes `past_key_values.X`.
  std::optional<std::map<std::string, std::string>> carry{};
  /// How many positions a cache may hold. Room for them is set aside at once. Without it, a cache
  /// doubles its room when it is full.
  std::optional<int64_t> max_context{};
};

/// Runs a model again and again, and keeps its key-value cache or recurrent state in between. The
/// carried tensors start empty or zero, and are left out of inputs and outputs. A run that fails
/// leaves them as they were. One thread may use a session at a time, and a model may have many.
class SWATH_API Session {
 public:
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  const std::vector<ValueInfo>& inputs() const;
  const std::vector<ValueInfo>& outputs() const;
  /// How many positions the longest cache holds.
  int64_t length() const;

  std::map<std::string, Tensor> run(NamedViews<TensorView> inputs, const RunOptions& options = {});
  /// Writes into the caller's memory. After the first token that follows a prompt this allocates
  /// nothing, as long as the cache has room.
  void run(NamedViews<TensorView> inputs, NamedViews<MutableView> outputs,
           const RunOptions& options = {});
  /// Is a run like any other, and times each step.
  std::vector<LayerProfile> profile(NamedViews<TensorView> inputs, const RunOptions& options = {});
  /// Forgets what is carried, and keeps its memory.
  void reset();

 private:
  friend class Model;
  class State;
  explicit Session(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// A cheap handle to a network that is ready to run. Any number of threads may run it at once.
class SWATH_API Model {
 public:
  using Inputs = NamedViews<TensorView>;
  using Outputs = std::map<std::string, Tensor>;
  /// An empty optional, a tensor or a sequence.
  using AnyValue = std::variant<std::monostate, Tensor, std::vector<Tensor>>;
  using AnyValues = std::map<std::string, AnyValue>;
  using DeviceTensors = std::map<std::string, DeviceTensor>;

  /// A model that cannot run gets one error that lists every reason.
  static Model load(const Context& context, const std::string& path,
                    const ModelOptions& options = {});
  /// The contents of an ONNX file without external data. They are not needed afterwards.
  static Model load(const Context& context, std::span<const std::byte> bytes,
                    const ModelOptions& options = {});
  /// The same as `xxd -i` or a stream gives them. Other sequences of `char` are paths.
  static Model load(const Context& context, std::span<const unsigned char> bytes,
                    const ModelOptions& options = {}) {
    return load(context, std::as_bytes(bytes), options);
  }
  template <std::same_as<char> Char>
  static Model load(const Context& context, const std::vector<Char>& bytes,
                    const ModelOptions& options = {}) {
    return load(context, std::as_bytes(std::span(bytes)), options);
  }
  Model(const Context& context, const GraphBuilder& graph, const ModelOptions& options = {});

  /// Those that must be given. An initializer that is also listed as an input may be given too.
  const std::vector<ValueInfo>& inputs() const;
  const std::vector<ValueInfo>& outputs() const;
  Precision precision() const;
  /// That of its options.
  const Device& device() const;
  /// The file's `metadata_props`, where publishers keep such things as class names.
  const std::map<std::string, std::string>& metadata() const;

  /// Returns the model's outputs, or the tensors named, which may be any in the graph.
  Outputs run(Inputs inputs, const std::vector<std::string>& outputs = {},
              const RunOptions& options = {}) const;
  Outputs run(Inputs inputs, std::initializer_list<std::string> outputs,
              const RunOptions& options = {}) const {
    return run(inputs, std::vector(outputs), options);
  }
  Outputs run(Inputs inputs, const RunOptions& options) const { return run(inputs, {}, options); }
  /// Writes into the caller's memory. Once a set of input shapes has been seen this allocates
  /// nothing, unless the graph has control flow or shapes that depend on data.
  void run(Inputs inputs, NamedViews<MutableView> outputs, const RunOptions& options = {}) const;
  /// As `run`, with sequences and optionals too. An optional input that is left out is empty.
  AnyValues run_any(AnyValues inputs, const std::vector<std::string>& outputs = {},
                    const RunOptions& options = {}) const;
  /// Runs on dense tensors that stay on the model's OpenCL device. Those of the model's outputs
  /// that `outputs` lacks are made and added, so that the next call uses them again.
  void run_on_device(const DeviceTensors& inputs, DeviceTensors& outputs,
                     const RunOptions& options = {}) const;

  /// Runs once and times each step.
  std::vector<LayerProfile> profile(Inputs inputs) const { return profile(inputs, {}); }
  std::vector<LayerProfile> profile(Inputs inputs, const RunOptions& options) const;

  Session session(const SessionOptions& options = {}) const;

 private:
  class State;
  Model(const Context& context, graph::Graph graph, const ModelOptions& options);

  std::shared_ptr<const State> state_;
};

/// Where one step of a model would run.
struct StepPlace {
  /// As in `LayerProfile`.
  std::string name, op, device, why_on_cpu;
};

/// What is in an ONNX file, whether or not it can run.
struct ModelSummary {
  std::string producer;
  int opset = 0;
  std::vector<ValueInfo> inputs, outputs;
  /// How many nodes there are of each operator.
  std::map<std::string, int64_t> operators;
  int64_t weight_bytes = 0;
  /// Everything that keeps the model from running.
  std::vector<std::string> problems;
  /// Nodes of a quantized model that run in floats, each with the reason.
  std::vector<std::string> float_fallbacks;
  /// For a device other than the CPU: the steps, with a guess for each free length. They stop at
  /// the first shape that depends on data.
  std::vector<StepPlace> steps{};
};

SWATH_API ModelSummary inspect(const std::string& path, const ModelOptions& options = {});

/// ONNX operators that Swath runs, each with the oldest operator set that it follows.
SWATH_API std::map<std::string, int> supported_operators();

}  // namespace swath
