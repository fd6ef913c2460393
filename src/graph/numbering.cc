#include "graph/numbering.h"

namespace swath::graph {
namespace {

// The first byte of each kind of key.
constexpr char kElementsKey = 'e', kResultsKey = 'r';

void append_list(std::string& key, std::span<const int64_t> numbers) {
  const size_t count = numbers.size();
  key.append(reinterpret_cast<const char*>(&count), sizeof(count));
  key.append(reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes());
}

}  // namespace

std::string small_tensor_key(const TensorView& tensor) {
  if (!tensor.is_dense()) return small_tensor_key(Tensor::copy_of(tensor));
  std::string key{kElementsKey, static_cast<char>(tensor.dtype())};
  append_list(key, {tensor.shape().begin(), tensor.shape().end()});
  return key.append(static_cast<const char*>(tensor.data()), tensor.info().bytes());
}

int64_t Numbering::of_results(std::string_view fingerprint, std::span<const int64_t> inputs) {
  std::string key{kResultsKey};
  append_list(key, inputs);
  return of(std::move(key.append(fingerprint)));
}

int64_t Numbering::of(std::string key) {
  return numbers_.try_emplace(std::move(key), std::ssize(numbers_)).first->second;
}

}  // namespace swath::graph
