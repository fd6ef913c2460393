#include "onnx/tensor_reader.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <filesystem>

#include "base/arithmetic.h"
#include "base/check.h"
#include "base/dtypes.h"
#include "graph/onnx_types.h"
#include "onnx/nibbles.h"
#include "ops/small_weights/small_matrix.h"
#include "os/path.h"

namespace swath::onnx {

struct TensorReader::Fields {
  explicit Fields(Message message);

  std::string name;
  std::vector<int64_t> dims;
  int64_t type = 0;
  std::optional<std::string_view> raw;
  // Without raw data, 16-bit floats are here as their bits.
  std::vector<int64_t> integers;
  std::vector<float> floats;
  std::vector<double> doubles;
  bool is_external = false;
  std::map<std::string, std::string> external;
};

namespace {

enum TensorField : uint8_t {
  kDims = 1,
  kDataType = 2,
  kFloatData = 4,
  kInt32Data = 5,
  kInt64Data = 7,
  kName = 8,
  kRawData = 9,
  kDoubleData = 10,
  kUInt64Data = 11,
  kExternalData = 13,
  kDataLocation = 14,
};

enum EntryField : uint8_t { kKey = 1, kValue = 2 };

std::pair<std::string, std::string> read_entry(Message message) {
  std::pair<std::string, std::string> entry;
  while (message.next()) {
    if (message.field() == kKey) entry.first = message.name();
    if (message.field() == kValue) entry.second = message.name();
  }
  return entry;
}

uint64_t entry_number(const std::map<std::string, std::string>& entries, const std::string& key,
                      uint64_t fallback) {
  const auto found = entries.find(key);
  if (found == entries.end()) return fallback;
  const std::string& digits = found->second;
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  require(error == std::errc() && *end == '\0', "its ", key, " is '", digits, "', not a number");
  return number;
}

Tensor from_bytes(const TensorInfo& info, std::string_view bytes, const os::MappedFile* file) {
  require(std::ssize(bytes) == info.bytes(), "it has ", bytes.size(), " bytes of data, but ", info,
          " needs ", info.bytes());
  Tensor tensor(info);
  if (bytes.empty()) return tensor;
  if (file == nullptr) {
    std::memcpy(tensor.data(), bytes.data(), bytes.size());
    return tensor;
  }
  constexpr size_t kPiece = 4 << 20;  // the most that is resident twice
  for (size_t done = 0; done < bytes.size(); done += kPiece) {
    file->move_out(bytes.substr(done, kPiece), static_cast<char*>(tensor.data()) + done);
  }
  return tensor;
}

graph::Unsupported unsupported_tensor(int64_t type) {
  return {"a tensor of " + graph::onnx_type_name(type)};
}

template <class T>
std::string_view bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

Tensor from_integers(const TensorInfo& info, const std::vector<int64_t>& values) {
  require(std::ssize(values) == info.elements(), "it has ", values.size(), " values, but ", info,
          " needs ", info.elements());
  Tensor tensor(info);
  auto* to = static_cast<std::byte*>(tensor.data());
  const int64_t width = size_of(info.dtype);
  // Every supported CPU is little-endian, so the low bytes come first.
  for (int64_t i = 0; i < std::ssize(values); ++i) std::memcpy(to + i * width, &values[i], width);
  return tensor;
}

// A `bool` that is neither 0 nor 1 is undefined behaviour.
void normalize_bools(const Tensor& tensor) {
  auto* bytes = static_cast<uint8_t*>(tensor.data());
  std::transform(bytes, bytes + tensor.elements(), bytes, [](uint8_t byte) { return byte != 0; });
}

}  // namespace

TensorReader::Fields::Fields(Message message) {
  while (message.next()) {
    const uint32_t field = message.field();
    if (field == kDims) message.append_to(dims);
    if (field == kDataType) type = message.integer();
    if (field == kName) name = message.name();
    if (field == kRawData) raw = message.bytes();
    if (field == kFloatData) message.append_to(floats);
    if (field == kDoubleData) message.append_to(doubles);
    if (field == kInt32Data || field == kInt64Data || field == kUInt64Data) {
      message.append_to(integers);
    }
    if (field == kExternalData) external.insert(read_entry(message.message()));
    if (field == kDataLocation) is_external = message.integer() == 1;
  }
}

graph::AttributeValue TensorReader::read_attribute(Message message) {
  const Fields fields(message);
  const std::optional<DType> dtype = graph::dtype_from_onnx(fields.type);
  if (!dtype) return unsupported_tensor(fields.type);
  return checked_contents(fields, *dtype, false);
}

void TensorReader::read_initializer(Message message, graph::Graph& graph) {
  const Fields fields(message);
  const std::optional<DType> own = graph::dtype_from_onnx(fields.type);
  const std::optional<DType> dtype = own ? own : byte_type_of_nibbles(fields.type);
  if (!dtype) {
    graph.unsupported[fields.name] = unsupported_tensor(fields.type);
    return;
  }
  auto weights = std::make_shared<const ops::Weights>(checked_contents(fields, *dtype, !own), true);
  if (!own) {
    weights = std::make_shared<const ops::Weights>(TensorInfo{*dtype, Dims(fields.dims)},
                                                   std::make_shared<ops::Nibbles>(weights));
  }
  graph.constants[fields.name] = graph::Constant(weights);
}

Tensor TensorReader::checked_contents(const Fields& fields, DType dtype, bool are_nibbles) try {
  TensorInfo info{dtype, Dims(fields.dims)};
  require(info.bytes() <= limits_.tensor_bytes, info, " is past the limit of ",
          limits_.tensor_bytes, " bytes");
  if (are_nibbles) info = {DType::kUInt8, {ceil_div(info.elements(), 2)}};
  const Tensor tensor = contents(fields, info);
  if (info.dtype == DType::kBool) normalize_bools(tensor);
  return tensor;
} catch (const Error& error) {
  fail("tensor '", fields.name, "': ", error.what());
}

Tensor TensorReader::contents(const Fields& fields, const TensorInfo& info) {
  if (fields.is_external) return external_contents(fields, info);
  if (fields.raw) return from_bytes(info, *fields.raw, origin_.file);
  if (info.dtype == DType::kFloat32) return from_bytes(info, bytes_of(fields.floats), nullptr);
  if (info.dtype == DType::kFloat64) return from_bytes(info, bytes_of(fields.doubles), nullptr);
  return from_integers(info, fields.integers);
}

Tensor TensorReader::external_contents(const Fields& fields, const TensorInfo& info) {
  const auto found = fields.external.find("location");
  require(found != fields.external.end(), "its external data has no location");
  const std::string& location = found->second;
  if (!origin_.path) {
    fail("its external data is in ", location, ", so the model must be loaded from a path");
  }
  // Only the spelling is checked. Links are followed: a Hugging Face cache is made of them.
  // Windows calls "\data" and "C:data" relative, but each has a part of a root.
  const std::filesystem::path relative = os::to_path(location);
  require(!relative.has_root_path() && std::count(relative.begin(), relative.end(), "..") == 0,
          "its external data is at ", location, ", outside the model's folder");
  const std::string path = os::to_utf8(os::to_path(*origin_.path).parent_path() / relative);
  const os::MappedFile& file = data_files_.try_emplace(path, path).first->second;

  const uint64_t offset = entry_number(fields.external, "offset", 0);
  const uint64_t length = entry_number(fields.external, "length", info.bytes());
  const uint64_t size = file.bytes().size();
  require(offset <= size && length <= size - offset, "its external data is ", length,
          " bytes at offset ", offset, ", but ", location, " has only ", size);
  return from_bytes(info, file.bytes().substr(offset, length), &file);
}

}  // namespace swath::onnx
