#include "onnx/message.h"

#include <cstring>
#include <locale>

#include "base/check.h"

namespace swath::onnx {
namespace {

using Wire = protozero::pbf_wire_type;

bool is_utf8(std::string_view text) {
  using Decoder = std::codecvt<char16_t, char8_t, std::mbstate_t>;
  const auto* first = reinterpret_cast<const char8_t*>(text.data());
  std::mbstate_t state{};
  return std::use_facet<Decoder>(std::locale::classic())
             .length(state, first, first + text.size(), text.size()) == std::ssize(text);
}

}  // namespace

bool Message::next() {
  if (unread_) reader_.skip();
  unread_ = reader_.next();
  field_ = unread_ ? reader_.tag() : 0;
  return unread_;
}

void Message::take(Wire type) {
  require(reader_.wire_type() == type, "it is damaged or not ONNX: field ", field_,
          " has the wrong wire type");
  unread_ = false;
}

bool Message::is_packed() const { return reader_.wire_type() == Wire::length_delimited; }

int64_t Message::integer() {
  take(Wire::varint);
  return reader_.get_int64();
}

float Message::real() {
  take(Wire::fixed32);
  return reader_.get_float();
}

std::string_view Message::bytes() {
  take(Wire::length_delimited);
  const protozero::data_view view = reader_.get_view();
  return {view.data(), view.size()};
}

std::string Message::name() {
  const std::string_view text = bytes();
  require(is_utf8(text), "a name in it is not UTF-8");
  return std::string(text);
}

void Message::append_to(std::vector<int64_t>& values) {
  if (!is_packed()) return values.push_back(integer());
  take(Wire::length_delimited);
  for (const int64_t value : reader_.get_packed_int64()) values.push_back(value);
}

template <class T>
void Message::append_packed(std::vector<T>& values) {
  const std::string_view packed = bytes();
  require(packed.size() % sizeof(T) == 0, "it is damaged: a list of floats ends within one");
  const size_t start = values.size();
  values.resize(start + packed.size() / sizeof(T));
  if (!packed.empty()) std::memcpy(&values[start], packed.data(), packed.size());
}

void Message::append_to(std::vector<float>& values) {
  if (is_packed()) return append_packed(values);
  values.push_back(real());
}

void Message::append_to(std::vector<double>& values) {
  if (is_packed()) return append_packed(values);
  take(Wire::fixed64);
  values.push_back(reader_.get_double());
}

}  // namespace swath::onnx
