#include "fuzz/small_models.h"

#include <cstdint>
#include <protozero/buffer_string.hpp>
#include <protozero/pbf_writer.hpp>
#include <sstream>

namespace swath::fuzz {
namespace {

// A message is its fields one after another. The numbers are those of onnx.proto.
using Bytes = std::string;
using Integers = std::vector<int64_t>;

constexpr int64_t kFloat = 1;
constexpr int64_t kInt64 = 7;

Bytes field(uint32_t number, const Bytes& bytes) {
  Bytes message;
  protozero::pbf_writer(message).add_bytes(number, bytes);
  return message;
}

Bytes each(uint32_t number, const Integers& values) {
  Bytes message;
  for (const int64_t value : values) protozero::pbf_writer(message).add_int64(number, value);
  return message;
}

// `names` has spaces between them, and "-" for an absent one.
Bytes each_name(uint32_t number, const char* names) {
  Bytes message;
  std::istringstream words(names);
  for (std::string name; words >> name;) message += field(number, name == "-" ? "" : name);
  return message;
}

Bytes attribute(const char* name, int64_t type, const Bytes& value) {
  return field(5, field(1, name) + each(20, {type}) + value);
}
Bytes integer(const char* name, int64_t value) { return attribute(name, 2, each(3, {value})); }
Bytes word(const char* name, const char* value) { return attribute(name, 3, field(4, value)); }
Bytes subgraph(const char* name, const Bytes& graph) { return attribute(name, 5, field(6, graph)); }
Bytes list(const char* name, const Integers& values) { return attribute(name, 7, each(8, values)); }

Bytes node(const char* outputs, const char* op, const char* inputs, const Bytes& attributes = "") {
  return field(1, each_name(1, inputs) + each_name(2, outputs) + field(4, op) + attributes);
}

Bytes constant(const char* name, int64_t type, const Integers& shape, const Bytes& data) {
  return field(5, each(1, shape) + each(2, {type}) + field(8, name) + data);
}

Bytes integers(const char* name, const Integers& values) {
  return constant(name, kInt64, {std::ssize(values)}, each(7, values));
}

Bytes scalar(const char* name, int64_t value) {
  return constant(name, kInt64, {}, each(7, {value}));
}

Bytes weights(const char* name, const Integers& shape) {
  size_t bytes = sizeof(float);
  for (const int64_t length : shape) bytes *= length;
  return constant(name, kFloat, shape, field(9, Bytes(bytes, '\x3f')));  // each about 0.75
}

// A length of -1 is left open.
Bytes input(const char* name, const Integers& shape) {
  Bytes axes;
  for (const int64_t length : shape)
    axes += field(1, length < 0 ? field(2, "n") : each(1, {length}));
  return field(11, field(1, name) + field(2, field(1, each(1, {kFloat}) + field(2, axes))));
}

Bytes untyped_input(const char* name) { return field(11, field(1, name)); }
Bytes output(const char* name) { return field(12, field(1, name)); }

// From the input "x" to the output "y".
Bytes model(const Integers& shape, const Bytes& graph) {
  return each(1, {10}) + field(8, each(2, {20})) +
         field(7, input("x", shape) + graph + output("y"));
}

Bytes layers() {
  return model({1, 4, -1, 6}, weights("c", {4}) + weights("w", {6}) + integers("axes", {2, 3}) +
                                  node("a", "BatchNormalization", "x c c c c") +
                                  node("b", "Relu", "a") + node("s", "Add", "b x") +
                                  node("n", "LayerNormalization", "s w w", integer("axis", -1)) +
                                  node("m", "ReduceMean", "n axes", integer("keepdims", 0)) +
                                  node("y", "Softmax", "m", integer("axis", 1)));
}

Bytes products() {
  const Bytes window =
      list("pads", {1, 1, 1, 1}) + list("strides", {1, 1}) + list("dilations", {1, 1});
  return model({-1, 4, 6, 5},
               weights("w", {4, 4, 3, 3}) + weights("narrow", {4, 1, 3, 3}) + weights("b", {4}) +
                   node("a", "Conv", "x w b", window) + node("r", "Relu", "a") +
                   node("c", "Conv", "r narrow", window + integer("group", 4)) +
                   node("s", "Add", "c x") + node("t", "ConvTranspose", "s w b", window) +
                   weights("m", {5, 3}) + node("p", "MatMul", "t m") +
                   node("f", "Flatten", "p", integer("axis", 3)) +
                   node("y", "Gemm", "f m", integer("transB", 1)));
}

Bytes pooling() {
  const Bytes window =
      list("kernel_shape", {2, 2}) + list("strides", {2, 2}) + list("pads", {0, 0, 0, 0});
  return model({-1, 3, 8, 8}, node("a i", "MaxPool", "x", window + list("dilations", {1, 1})) +
                                  node("b", "MaxUnpool", "a i", window) +
                                  node("c", "AveragePool", "b", window + integer("ceil_mode", 1)) +
                                  integers("size", {1, 3, 5, 9}) +
                                  node("d", "Resize", "c - - size", word("mode", "linear")) +
                                  node("y", "GlobalAveragePool", "d"));
}

Bytes movement() {
  return model({-1, 4, 6},
               integers("from", {1, 0}) + integers("to", {4, 9}) + integers("axes", {1, 2}) +
                   integers("steps", {1, 2}) + node("a", "Slice", "x from to axes steps") +
                   integers("pads", {0, 1, 2, 0, 0, 1}) +
                   node("b", "Pad", "a pads", word("mode", "reflect")) +
                   node("c", "Concat", "b x", integer("axis", 1)) +
                   node("d", "Transpose", "c", list("perm", {0, 2, 1})) +
                   node("e f", "Split", "d", integer("axis", 2) + integer("num_outputs", 2)) +
                   node("g", "Gather", "e from", integer("axis", 1)) + integers("shape", {0, -1}) +
                   node("h", "Reshape", "g shape") + node("y", "Tile", "h axes"));
}

Bytes control_flow() {
  const Bytes branches = subgraph("then_branch", node("t", "Add", "s x") + output("t")) +
                         subgraph("else_branch", node("e", "Neg", "s") + output("e"));
  const Bytes body = untyped_input("i") + untyped_input("go") + untyped_input("s") +
                     node("early", "Less", "i one") + node("next", "If", "early", branches) +
                     node("again", "Identity", "go") + node("row", "Relu", "next") +
                     output("again") + output("next") + output("row");
  return model({2, 3}, scalar("one", 1) + scalar("trips", 3) + node("yes", "Less", "one trips") +
                           node("last rows", "Loop", "trips yes x", subgraph("body", body)) +
                           node("r", "Range", "one trips one") + node("s2", "Gather", "rows r") +
                           integers("k", {2}) + node("y at", "TopK", "s2 k"));
}

}  // namespace

std::vector<std::string> small_models() {
  return {layers(), products(), pooling(), movement(), control_flow()};
}

std::string model_with_external_data(const std::string& location) {
  const Bytes external = field(13, field(1, "location") + field(2, location)) + each(14, {1});
  return model({1}, constant("w", kFloat, {1}, external) + node("y", "Add", "x w"));
}

std::string model_with_nested_branches(int depth) {
  const auto result = [&](int level) { return level == depth ? "y" : "r" + std::to_string(level); };
  Bytes inner = node("r0", "Neg", "x");
  for (int level = 1; level <= depth; ++level) {
    const Bytes branches = subgraph("then_branch", inner + output(result(level - 1).c_str())) +
                           subgraph("else_branch", node("e", "Identity", "x") + output("e"));
    inner = node(result(level).c_str(), "If", "above", branches);
  }
  return model({1}, node("minus", "Neg", "x") + node("above", "Greater", "x minus") + inner);
}

}  // namespace swath::fuzz
