#include "onnx/model_reader.h"

#include <algorithm>
#include <limits>

#include "base/check.h"
#include "graph/onnx_types.h"
#include "onnx/functions.h"
#include "onnx/nibbles.h"

namespace swath::onnx {
namespace {

using graph::AttributeValue;
using graph::Graph;
using graph::Unsupported;

// Field numbers, from onnx.proto.
struct ModelField {
  enum : uint8_t { kProducer = 2, kGraph = 7, kOpset = 8, kMetadata = 14, kFunction = 25 };
};
struct MetadataField {
  enum : uint8_t { kKey = 1, kValue = 2 };
};
struct FunctionField {
  enum : uint8_t {
    kName = 1,
    kInput = 4,
    kOutput,
    kNode = 7,
    kOpset = 9,
    kDomain,
    kDefault,
    kOverload = 13
  };
};
struct OpsetField {
  enum : uint8_t { kDomain = 1, kVersion = 2 };
};
struct GraphField {
  enum : uint8_t { kNode = 1, kInitializer = 5, kInput = 11, kOutput = 12, kSparse = 15 };
};
struct NodeField {
  enum : uint8_t { kInput = 1, kOutput, kName, kOp, kAttribute, kDomain = 7, kOverload };
};
struct AttributeField {
  enum : uint8_t {
    kName = 1,
    kFloat,
    kInt,
    kString,
    kTensor,
    kGraph,
    kFloats,
    kInts,
    kStrings,
    kType = 20,
    kReference
  };
};
struct AttributeType {
  enum : uint8_t { kFloat = 1, kInt, kString, kTensor, kGraph, kFloats, kInts, kStrings };
};
struct ValueField {
  enum : uint8_t { kName = 1, kType = 2 };
};
struct TypeField {
  enum : uint8_t { kTensor = 1, kSequence = 4, kMap = 5, kOptional = 9 };
  enum : uint8_t { kElement = 1, kShape = 2, kDimension = 1, kSize = 1, kSymbol = 2 };
};

// The version of each domain's operator set. The default domain is "".
using Opsets = std::map<std::string, int>;

std::string domain_name(Message& message) {
  const std::string domain = message.name();
  return domain == "ai.onnx" ? "" : domain;
}

std::string qualified(const std::string& domain, const std::string& op,
                      const std::string& overload) {
  return text(domain, domain.empty() ? "" : ".", op, overload.empty() ? "" : ":", overload);
}

void read_opset(Message message, Opsets& opsets) {
  std::string domain;
  int64_t version = 0;
  while (message.next()) {
    if (message.field() == OpsetField::kDomain) domain = domain_name(message);
    if (message.field() == OpsetField::kVersion) version = message.integer();
  }
  opsets[domain] =
      static_cast<int>(std::clamp<int64_t>(version, 0, std::numeric_limits<int>::max()));
}

// Text that is not UTF-8 is no reason to refuse a model here, since nothing that runs reads it.
void read_metadata(Message message, std::map<std::string, std::string>& entries) {
  std::string key, value;
  while (message.next()) {
    if (message.field() == MetadataField::kKey) key = message.bytes();
    if (message.field() == MetadataField::kValue) value = message.bytes();
  }
  entries[key] = value;
}

std::vector<ValueInfo::Dimension> read_shape(Message message) {
  std::vector<ValueInfo::Dimension> shape;
  while (message.next()) {
    if (message.field() != TypeField::kDimension) continue;
    ValueInfo::Dimension& dimension = shape.emplace_back();
    for (Message fields = message.message(); fields.next();) {
      if (fields.field() == TypeField::kSize)
        dimension.size = std::max<int64_t>(fields.integer(), -1);
      if (fields.field() == TypeField::kSymbol) dimension.name = fields.name();
    }
  }
  return shape;
}

// A tensor, perhaps in a sequence, perhaps in an optional. Gives what else it is, or nothing.
std::string read_type(Message type, ValueInfo& info) {
  while (type.next()) {
    const uint32_t kind = type.field();
    if (kind == TypeField::kMap) return "a map";
    if (kind == TypeField::kSequence || kind == TypeField::kOptional) {
      if (info.is_sequence || (info.is_optional && kind == TypeField::kOptional)) {
        return "a nested sequence or optional";
      }
      (kind == TypeField::kSequence ? info.is_sequence : info.is_optional) = true;
      for (Message inner = type.message(); inner.next();) {
        if (inner.field() == TypeField::kElement) return read_type(inner.message(), info);
      }
    }
    if (kind != TypeField::kTensor) continue;
    int64_t element = 0;
    for (Message tensor = type.message(); tensor.next();) {
      if (tensor.field() == TypeField::kElement) element = tensor.integer();
      if (tensor.field() == TypeField::kShape) info.shape = read_shape(tensor.message());
    }
    info.dtype = graph::dtype_from_onnx(element);
    if (element != 0 && !info.dtype) return "a tensor of " + graph::onnx_type_name(element);
  }
  return "";
}

ValueInfo read_value_info(Message message, Graph& graph) {
  ValueInfo info;
  std::string unsupported;
  while (message.next()) {
    if (message.field() == ValueField::kName) info.name = message.name();
    if (message.field() == ValueField::kType) unsupported = read_type(message.message(), info);
  }
  require(!info.name.empty(), "an input or output has no name");
  if (!unsupported.empty()) graph.unsupported[info.name] = {unsupported};
  return info;
}

// Protobuf may leave out a value that is zero or empty.
AttributeValue empty_attribute(int64_t type) {
  if (type == AttributeType::kFloat) return 0.0F;
  if (type == AttributeType::kInt) return int64_t{0};
  if (type == AttributeType::kString) return std::string();
  if (type == AttributeType::kFloats) return std::vector<float>();
  if (type == AttributeType::kInts) return std::vector<int64_t>();
  if (type == AttributeType::kStrings) return std::vector<std::string>();
  return Unsupported{text("of attribute type ", type)};
}

template <class List>
List& as_list(std::optional<AttributeValue>& value) {
  if (!value || !std::holds_alternative<List>(*value)) value = List();
  return std::get<List>(*value);
}

class GraphReader {
 public:
  GraphReader(const Origin& origin, const ModelLimits& limits, Opsets opsets)
      : tensors_(origin, limits), limits_(limits), opsets_(std::move(opsets)) {}

  std::pair<std::string, Function> read_function(Message message) {
    // The nodes come before the operator sets that they are from.
    const Opsets outer = opsets_;
    for (Message fields = message; fields.next();) {
      if (fields.field() == FunctionField::kOpset) read_opset(fields.message(), opsets_);
    }
    std::string domain, name, overload;
    Function function;
    Graph& body = function.body;
    while (message.next()) {
      const uint32_t field = message.field();
      if (field == FunctionField::kName) name = message.name();
      if (field == FunctionField::kDomain) domain = domain_name(message);
      if (field == FunctionField::kOverload) overload = message.name();
      if (field == FunctionField::kInput) body.inputs.push_back({message.name()});
      if (field == FunctionField::kOutput) body.outputs.push_back({message.name()});
      if (field == FunctionField::kNode) body.nodes.push_back(read_node(message.message(), 0));
      if (field == FunctionField::kDefault) {
        graph::Node holder;
        read_attribute(message.message(), 0, holder);
        function.defaults.merge(holder.attributes);
      }
    }
    opsets_ = outer;
    return {qualified(domain, name, overload), std::move(function)};
  }

  Graph read_graph(Message message, int depth) {
    require(depth <= limits_.nesting, "its graphs nest past the limit of ", limits_.nesting);
    Graph graph;
    while (message.next()) {
      const uint32_t field = message.field();
      if (field == GraphField::kNode) graph.nodes.push_back(read_node(message.message(), depth));
      if (field == GraphField::kInitializer) tensors_.read_initializer(message.message(), graph);
      if (field == GraphField::kInput || field == GraphField::kOutput) {
        ValueInfo info = read_value_info(message.message(), graph);
        (field == GraphField::kInput ? graph.inputs : graph.outputs).push_back(std::move(info));
      }
      require(field != GraphField::kSparse, "sparse initializers are not supported");
    }
    confine_nibbles(graph);
    return graph;
  }

 private:
  graph::Node read_node(Message message, int depth) {
    require(++nodes_ <= limits_.nodes, "it is past the limit of ", limits_.nodes, " nodes");
    graph::Node node;
    std::string domain, overload;
    while (message.next()) {
      const uint32_t field = message.field();
      if (field == NodeField::kInput) node.inputs.push_back(message.name());
      if (field == NodeField::kOutput) node.outputs.push_back(message.name());
      if (field == NodeField::kName) node.name = message.name();
      if (field == NodeField::kOp) node.op = message.name();
      if (field == NodeField::kDomain) domain = domain_name(message);
      if (field == NodeField::kOverload) overload = message.name();
      if (field == NodeField::kAttribute) read_attribute(message.message(), depth, node);
    }
    node.op = qualified(domain, node.op, overload);
    if (const auto opset = opsets_.find(domain); opset != opsets_.end()) node.opset = opset->second;
    while (!node.inputs.empty() && node.inputs.back().empty()) node.inputs.pop_back();
    return node;
  }

  void read_attribute(Message message, int depth, graph::Node& node) {
    std::string name, reference;
    int64_t type = 0;
    std::optional<AttributeValue> value;
    while (message.next()) {
      const uint32_t field = message.field();
      if (field == AttributeField::kName) name = message.name();
      if (field == AttributeField::kReference) reference = message.name();
      if (field == AttributeField::kType) type = message.integer();
      if (field == AttributeField::kFloat) value = message.real();
      if (field == AttributeField::kInt) value = message.integer();
      if (field == AttributeField::kString) value = std::string(message.bytes());
      if (field == AttributeField::kFloats) message.append_to(as_list<std::vector<float>>(value));
      if (field == AttributeField::kInts) message.append_to(as_list<std::vector<int64_t>>(value));
      if (field == AttributeField::kStrings) {
        as_list<std::vector<std::string>>(value).emplace_back(message.bytes());
      }
      if (field == AttributeField::kTensor) value = tensors_.read_attribute(message.message());
      if (field == AttributeField::kGraph) {
        value = std::make_shared<const Graph>(read_graph(message.message(), depth + 1));
      }
    }
    if (reference.empty()) {
      node.attributes.emplace(name, value ? *std::move(value) : empty_attribute(type));
    } else {
      node.references.emplace(name, reference);
    }
  }

  TensorReader tensors_;
  ModelLimits limits_;
  Opsets opsets_;
  int64_t nodes_ = 0;
};

}  // namespace

ModelFile read_model(std::string_view bytes, const Origin& origin, const ModelLimits& limits) try {
  require(!bytes.empty(), "it is empty");
  // protozero's lengths would wrap.
  require(bytes.size() <= std::numeric_limits<uint32_t>::max(),
          "it is over 4 GiB; larger weights must be external data");
  require(!bytes.starts_with("version https://git-lfs"),
          "it is a Git LFS pointer, and not the model itself");
  require(bytes.size() < 8 || bytes.substr(4, 4) != "ORTM",
          "it is in ONNX Runtime's own .ort format; use the .onnx file that it was made from");
  ModelFile model;
  Opsets opsets;
  std::optional<Message> graph;
  std::vector<Message> definitions;
  std::map<std::string, std::string> metadata;
  for (Message message(bytes); message.next();) {
    if (message.field() == ModelField::kProducer) model.producer = message.name();
    if (message.field() == ModelField::kGraph) graph = message.message();
    if (message.field() == ModelField::kOpset) read_opset(message.message(), opsets);
    if (message.field() == ModelField::kMetadata) read_metadata(message.message(), metadata);
    if (message.field() == ModelField::kFunction) definitions.push_back(message.message());
  }
  if (!graph) fail("it is damaged or not ONNX: it has no graph");
  require(!opsets.empty(), "it is damaged or cut short: it names no operator set");
  model.opset = opsets[""];
  GraphReader reader(origin, limits, opsets);
  model.graph = reader.read_graph(*graph, 0);
  Functions functions;
  for (const Message& definition : definitions) functions.insert(reader.read_function(definition));
  inline_functions(model.graph, functions, limits);
  model.graph.metadata = std::move(metadata);
  return model;
} catch (const protozero::end_of_buffer_exception&) {
  fail("it is cut short, damaged or not ONNX: a field runs past the end");
} catch (const protozero::exception& error) {
  fail("it is damaged or not ONNX: ", error.what());
}

}  // namespace swath::onnx
