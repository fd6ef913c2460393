#include "io/npy.h"

#include <algorithm>
#include <charconv>
#include <string>
#include <string_view>

#include "io/system.h"

namespace swath::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kLongestHeader = 65535;

// NumPy's codes, in the order of `DType`. It has none for bfloat16.
constexpr std::array<std::string_view, names_of(DType{}).values.size()> kCodes = {
    "f4", "f2", "", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"};

struct Header {
  TensorInfo info;
  bool big_endian = false;
  bool fortran_order = false;
};

void read_exactly(std::FILE* file, void* to, size_t bytes) {
  if (bytes > 0 && std::fread(to, 1, bytes, file) != bytes) throw Error("the file is cut short");
}

void skip(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

// The header is a Python dictionary. This is its text from the value of `key` on.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t at = header.find(key);
  if (at == std::string_view::npos) throw Error("the .npy header has no " + std::string(key));
  header.remove_prefix(at + key.size());
  skip(header, "'\": ");
  return header;
}

Shape parse_shape(std::string_view text) {
  const Error malformed("the .npy header's shape is not a tuple of sizes");
  if (!text.starts_with('(')) throw Error(malformed);
  Shape shape;
  for (skip(text, "( "); !text.starts_with(')'); skip(text, "L, ")) {
    int64_t size = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
    if (error != std::errc{}) throw Error(malformed);
    shape.push_back(size);
    text.remove_prefix(end - text.data());
  }
  return shape;
}

Header parse_header(std::string_view text) {
  std::string_view type = value_of(text, "descr");
  if (type.starts_with('[')) throw Error("the array holds records; it must hold plain numbers");
  type = type.substr(0, type.find_first_of("'\""));
  std::string_view code = type;
  skip(code, "<>|=");
  const auto found = std::find(kCodes.begin(), kCodes.end(), code);
  if (code.empty() || found == kCodes.end()) {
    throw Error("the array's type is '" + std::string(type.substr(0, 20)) +
                "'; it must hold integers, real numbers or booleans");
  }
  const std::string_view order = value_of(text, "fortran_order");
  if (!order.starts_with("True") && !order.starts_with("False")) {
    throw Error("the .npy header's fortran_order is neither True nor False");
  }
  return {{static_cast<DType>(found - kCodes.begin()), parse_shape(value_of(text, "shape"))},
          type.starts_with('>'),
          order.starts_with("True")};
}

Header read_header(std::FILE* file) {
  char start[kMagic.size() + 2] = {};
  if (std::fread(start, 1, sizeof start, file) != sizeof start ||
      std::string_view(start, kMagic.size()) != kMagic) {
    throw Error("not a .npy file");
  }
  const int version = start[kMagic.size()];
  if (version < 1 || version > 3) throw Error("unknown .npy version " + std::to_string(version));
  uint32_t length = 0;  // little-endian, as Swath's CPUs are
  read_exactly(file, &length, version == 1 ? 2 : 4);
  if (length > kLongestHeader) throw Error("the .npy header is longer than 65535 bytes");
  std::string text(length, ' ');
  read_exactly(file, text.data(), length);
  return parse_header(text);
}

// Spares allocating what a damaged header asks for. A pipe's length is not known ahead.
void require_remaining(std::FILE* file, const TensorInfo& info) {
  const std::optional<int64_t> size = size_of_file(file);
  if (size && *size - std::ftell(file) < info.bytes()) {
    throw Error("the file is cut short: " + to_string(info) + " takes " +
                std::to_string(info.bytes()) + " bytes");
  }
}

}  // namespace

Tensor read_npy(std::FILE* file) {
  const Header header = read_header(file);
  require_remaining(file, header.info);
  Tensor array(header.info);
  auto* const begin = static_cast<uint8_t*>(array.data());
  auto* const end = begin + header.info.bytes();
  read_exactly(file, begin, end - begin);

  const int64_t size = size_of(array.dtype());
  if (header.big_endian) {
    for (uint8_t* at = begin; at != end; at += size) std::reverse(at, at + size);
  }
  if (array.dtype() == DType::kBool) {  // kernels count on 0 or 1
    std::replace_if(
        begin, end, [](uint8_t byte) { return byte > 1; }, 1);
  }
  if (header.fortran_order && array.elements() > 0) {
    Strides strides = Strides::filled(array.rank(), 1);
    for (int axis = 1; axis < array.rank(); ++axis) {
      strides[axis] = strides[axis - 1] * array.shape()[axis - 1];
    }
    array.reframe(header.info.shape, strides);
  }
  return array;
}

void write_npy(std::FILE* file, const TensorView& array) {
  if (!array.is_dense()) return write_npy(file, Tensor::copy_of(array));
  const std::string_view code = kCodes[static_cast<size_t>(array.dtype())];
  if (code.empty()) throw Error(".npy has no type for " + to_string(array.info()));

  std::string text = "{'descr': '<" + std::string(code) + "', 'fortran_order': False, 'shape': (";
  for (const int64_t size : array.shape()) text += std::to_string(size) + ",";
  text += ")}";
  // The format pads the header with spaces and a newline, so that the data starts at 64 bytes.
  const size_t prefix = kMagic.size() + 4;
  text.append(63 - (prefix + text.size()) % 64, ' ').push_back('\n');
  const uint8_t version_and_length[] = {1, 0, static_cast<uint8_t>(text.size()),
                                        static_cast<uint8_t>(text.size() >> 8)};
  std::fwrite(kMagic.data(), 1, kMagic.size(), file);
  std::fwrite(version_and_length, 1, sizeof version_and_length, file);
  std::fwrite(text.data(), 1, text.size(), file);
  if (array.elements() > 0) std::fwrite(array.data(), 1, array.info().bytes(), file);
}

}  // namespace swath::cli
