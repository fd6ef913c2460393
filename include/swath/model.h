/// @file
/// Whole networks, from ONNX files or built in code.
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

/// Limits on what a model may ask for. A file or a run that exceeds one is refused.
struct ModelLimits {
  /// The most bytes in any one tensor.
  int64_t tensor_bytes = int64_t{4} << 30;
  /// The greatest depth of graphs within graphs, and of functions within functions.
  int nesting = 32;
  /// The most trips of any one `Loop`, `Scan` or `SplitToSequence`.
  int64_t loop_trips = 1'000'000;
  /// The most nodes in a file, with each call of a function counted in full.
  int64_t nodes = 1'000'000;
  /// The most bytes of memory for one run. The default sets no limit.
  int64_t run_bytes = std::numeric_limits<int64_t>::max();
  /// The most seconds for one run. The default sets no limit.
  double run_seconds = std::numeric_limits<double>::infinity();
};

/// The type that a model's convolutions and matrix products are done in. Its inputs and outputs
/// keep their types.
enum class Precision : uint8_t {
  kFloat32,   ///< float32
  kBFloat16,  ///< bfloat16, where the CPU has instructions for it
  kFloat16    ///< float16, where the CPU or the OpenCL device has instructions for it
};

constexpr Names<3> names_of(Precision) { return {"precision", {"f32", "bf16", "f16"}}; }

/// Options for loading or inspecting a model.
struct ModelOptions {
  /// The precision to ask for. `Model::precision` says which is in use.
  Precision precision = Precision::kFloat32;
  /// Leaves out Winograd and FFT convolution, whose packed weights are several times as large.
  bool low_memory = false;
  /// Graph rewrites to leave out, from among `pass_names()`.
  std::vector<std::string> disabled_passes{};
  /// Limits on what the file and each run may ask for.
  ModelLimits limits{};
  /// The device to run on, such as "opencl". Steps that it cannot run stay on the CPU.
  Device device{};
};

/// Returns the names of the graph rewrites, in the order in which they run.
SWATH_API std::vector<std::string> pass_names();

/// An input or output, as far as the model declares it.
struct SWATH_API ValueInfo {
  /// One axis of a declared shape.
  struct Dimension {
    /// The axis's length, or -1 if it may change from run to run.
    int64_t size = -1;
    /// The name that the model gives the length, such as "batch", or an empty string.
    std::string name{};
  };

  /// The name by which a run takes or returns the value.
  std::string name;
  /// The element type, if it is declared.
  std::optional<DType> dtype{};
  /// The axes, if the rank is declared.
  std::optional<std::vector<Dimension>> shape{};
  /// Whether the value is a list of tensors of that type and shape. Only `Model::run_any` takes or
  /// returns a list.
  bool is_sequence = false;
  /// Whether the value may be empty. Only `Model::run_any` takes or returns an empty value.
  bool is_optional = false;

  /// Returns the type and shape, with `free_sizes` for the dimensions that may change: one size for
  /// all of them, or one for each. Throws if a size is missing, or the type or the rank is not
  /// declared.
  TensorInfo tensor_info(const Dims& free_sizes = {}) const;
};

/// Describes an input or output in one line, such as `image: float32[batch, 3, 224, 224]`.
SWATH_API std::string to_string(const ValueInfo& info);

/// Options for one run of a model or a session.
struct RunOptions {
  /// A function that is called between nodes, on the calling thread. If it returns true, the run
  /// throws an `Error`.
  std::function<bool()> cancelled{};
};

/// One step of a profiled run.
struct LayerProfile {
  /// The name of the step's node.
  std::string name;
  /// The operator, with whatever is fused into it, as in "Conv+Add+relu".
  std::string op;
  /// The kernel that ran. It is empty for a step without a vector kernel of its own.
  std::string kernel;
  /// The type and shape of the step's first output.
  TensorInfo output;
  /// When the step started, in seconds since the run began.
  double start = 0;
  /// How long the step took, over all its trips if it is inside a loop.
  double seconds = 0;
  /// The number of arithmetic operations, as the operator is defined. A method that saves some can
  /// therefore seem to exceed the CPU's peak.
  double flops = 0;
  /// The total size of the step's inputs and outputs.
  double bytes = 0;
  /// How many bodies of `If` or `Loop` the step is inside. It is listed after the step that runs
  /// it, whose time includes its own.
  int depth = 0;
  /// Where the step ran, as `devices()` names it.
  std::string device{};
  /// Why the step ran on the CPU, in a model that has another device.
  std::string why_on_cpu{};
};

/// Options for `Model::session`.
struct SessionOptions {
  /// For each output that is fed back from run to run, the input that it becomes. By default each
  /// `present.X` becomes `past_key_values.X`.
  std::optional<std::map<std::string, std::string>> carry{};
  /// How many positions a cache may hold. Room for them is set aside at once. Without this limit, a
  /// cache doubles its room when it is full.
  std::optional<int64_t> max_context{};
};

/// Runs a model again and again, and keeps its key-value cache or recurrent state in between. The
/// carried tensors start empty or zero, and are left out of inputs and outputs. A run that fails
/// leaves them as they were. `Model::session` makes a session. One thread may use it at a time, and
/// a model may have many.
class SWATH_API Session {
 public:
  /// Takes over another session, with what it carries.
  Session(Session&&) noexcept;
  /// Replaces this session with another, and what it carries.
  Session& operator=(Session&&) noexcept;
  /// Frees the carried tensors.
  ~Session();

  /// Returns the model's inputs, without those that are carried.
  const std::vector<ValueInfo>& inputs() const;
  /// Returns the model's outputs, without those that are carried.
  const std::vector<ValueInfo>& outputs() const;
  /// Returns how many positions the longest cache holds.
  int64_t length() const;

  /// Runs the model once, and returns the session's outputs in new tensors.
  std::map<std::string, Tensor> run(NamedViews<TensorView> inputs, const RunOptions& options = {});
  /// Runs the model once, into the caller's memory. After the first token that follows a prompt
  /// this allocates nothing, as long as the cache has room.
  void run(NamedViews<TensorView> inputs, NamedViews<MutableView> outputs,
           const RunOptions& options = {});
  /// Runs the model once, and times each step. The carried tensors advance as in any other run.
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
  /// A run's inputs by name, written as `{{"image", x}}`.
  using Inputs = NamedViews<TensorView>;
  /// A run's results by name.
  using Outputs = std::map<std::string, Tensor>;
  /// An empty optional, a tensor or a sequence.
  using AnyValue = std::variant<std::monostate, Tensor, std::vector<Tensor>>;
  /// The inputs or the results of `run_any`, by name.
  using AnyValues = std::map<std::string, AnyValue>;
  /// The inputs or the outputs of `run_on_device`, by name.
  using DeviceTensors = std::map<std::string, DeviceTensor>;

  /// Loads an ONNX file. If the model cannot run, it throws one error that lists every reason.
  static Model load(const Context& context, const std::string& path,
                    const ModelOptions& options = {});
  /// Loads the contents of an ONNX file without external data. The bytes are not needed afterwards.
  static Model load(const Context& context, std::span<const std::byte> bytes,
                    const ModelOptions& options = {});
  /// Loads the contents of an ONNX file from `unsigned char`, as `xxd -i` writes them.
  static Model load(const Context& context, std::span<const unsigned char> bytes,
                    const ModelOptions& options = {}) {
    return load(context, std::as_bytes(bytes), options);
  }
  /// Loads the contents of an ONNX file from a vector of `char`, as read from a stream. Any other
  /// sequence of `char` is a path.
  template <std::same_as<char> Char>
  static Model load(const Context& context, const std::vector<Char>& bytes,
                    const ModelOptions& options = {}) {
    return load(context, std::as_bytes(std::span(bytes)), options);
  }
  /// Makes a model from a graph that was built in code, and throws if the graph has mistakes. The
  /// builder is not needed afterwards.
  Model(const Context& context, const GraphBuilder& graph, const ModelOptions& options = {});

  /// Returns the inputs that a run must be given. An initializer that the file also lists as an
  /// input may be given too.
  const std::vector<ValueInfo>& inputs() const;
  /// Returns the outputs that the model declares.
  const std::vector<ValueInfo>& outputs() const;
  /// Returns the precision in use, which is float32 if the one that was asked for is not available.
  Precision precision() const;
  /// Returns the device that the model's options named.
  const Device& device() const;
  /// Returns the file's `metadata_props`, where publishers keep such things as class names.
  const std::map<std::string, std::string>& metadata() const;

  /// Runs the model into new tensors. It returns the model's outputs, or the tensors that `outputs`
  /// names, which may be any in the graph.
  Outputs run(Inputs inputs, const std::vector<std::string>& outputs = {},
              const RunOptions& options = {}) const;
  /// Runs the model, and returns the tensors that a braced list names.
  Outputs run(Inputs inputs, std::initializer_list<std::string> outputs,
              const RunOptions& options = {}) const {
    return run(inputs, std::vector(outputs), options);
  }
  /// Runs the model with `options`, and returns its outputs in new tensors.
  Outputs run(Inputs inputs, const RunOptions& options) const { return run(inputs, {}, options); }
  /// Runs the model into the caller's memory, which must not overlap an input. Once a set of input
  /// shapes has been seen this allocates nothing, unless the graph has control flow or shapes that
  /// depend on data.
  void run(Inputs inputs, NamedViews<MutableView> outputs, const RunOptions& options = {}) const;
  /// Runs the model as `run` does, but also takes and returns sequences and optionals. An optional
  /// input that is left out is empty.
  AnyValues run_any(AnyValues inputs, const std::vector<std::string>& outputs = {},
                    const RunOptions& options = {}) const;
  /// Runs on dense tensors that stay on the model's OpenCL device. Any of the model's outputs that
  /// `outputs` lacks is made and added, so that the next call uses it again.
  void run_on_device(const DeviceTensors& inputs, DeviceTensors& outputs,
                     const RunOptions& options = {}) const;

  /// Runs the model once, and times each step.
  std::vector<LayerProfile> profile(Inputs inputs) const { return profile(inputs, {}); }
  /// Runs the model once with `options`, and times each step.
  std::vector<LayerProfile> profile(Inputs inputs, const RunOptions& options) const;

  /// Starts a session, which feeds some outputs back as inputs from run to run. Throws if there is
  /// nothing to carry by default and `options` names nothing.
  Session session(const SessionOptions& options = {}) const;

 private:
  class State;
  Model(const Context& context, graph::Graph graph, const ModelOptions& options);

  std::shared_ptr<const State> state_;
};

/// Where one step of a model would run.
struct StepPlace {
  /// The name of the step's node.
  std::string name;
  /// The operator, with whatever is fused into it.
  std::string op;
  /// Where the step would run, as `devices()` names it.
  std::string device;
  /// Why the step would run on the CPU, if it would.
  std::string why_on_cpu;
};

/// What is in an ONNX file, whether or not it can run.
struct ModelSummary {
  /// The name of the program that wrote the file.
  std::string producer;
  /// The version of ONNX's own operator set that the file uses.
  int opset = 0;
  /// The inputs that a run must be given.
  std::vector<ValueInfo> inputs;
  /// The outputs that the file declares.
  std::vector<ValueInfo> outputs;
  /// How many nodes there are of each operator.
  std::map<std::string, int64_t> operators;
  /// The total size of the main graph's initializers.
  int64_t weight_bytes = 0;
  /// Everything that keeps the model from running.
  std::vector<std::string> problems;
  /// Nodes of a quantized model that run in floats, each with the reason.
  std::vector<std::string> float_fallbacks;
  /// Where each step would run, if the options name a device other than the CPU. Each free length
  /// is guessed, and the list stops at the first shape that depends on data.
  std::vector<StepPlace> steps{};
};

/// Describes an ONNX file, and lists what would keep it from running with `options`, without making
/// a model. Throws if the file cannot be read.
SWATH_API ModelSummary inspect(const std::string& path, const ModelOptions& options = {});

/// Returns the ONNX operators that Swath runs, each with the oldest operator set that it follows.
SWATH_API std::map<std::string, int> supported_operators();

}  // namespace swath
