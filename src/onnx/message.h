// One protobuf message, read field by field.
#pragma once

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace swath::onnx {

// protozero trusts its caller to use the getter for a field's wire type. These getters check.
// Broken framing throws `protozero::exception`.
class Message {
 public:
  explicit Message(std::string_view bytes) : reader_(bytes.data(), bytes.size()) {}

  // Moves to the next field, skipping the current one if it was not read.
  bool next();
  uint32_t field() const { return field_; }

  int64_t integer();
  float real();
  std::string_view bytes();
  Message message() { return Message(bytes()); }
  // Refuses text that is not UTF-8.
  std::string name();

  // ONNX writes some repeated fields packed and some not. Each of these takes either form.
  void append_to(std::vector<int64_t>& values);
  void append_to(std::vector<float>& values);
  void append_to(std::vector<double>& values);

 private:
  void take(protozero::pbf_wire_type type);
  bool is_packed() const;
  template <class T>
  void append_packed(std::vector<T>& values);

  protozero::pbf_reader reader_;
  uint32_t field_ = 0;
  bool unread_ = false;
};

}  // namespace swath::onnx
