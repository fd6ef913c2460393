// Tells which values are equal without computing them, so that each is computed and kept once.
#pragma once

#include <span>
#include <string>
#include <unordered_map>

#include "swath/tensor.h"

namespace swath::graph {

// Such as a shape, a list of axes or a factor. These are compared by their elements.
inline bool is_small(const TensorInfo& info) { return info.elements() <= kMaxRank; }

// The type, the shape and the elements of a small tensor, as bytes.
std::string small_tensor_key(const TensorView& tensor);

// Hands out numbers from 0 up. Equal numbers stand for equal values.
class Numbering {
 public:
  int64_t of_small(const TensorView& tensor) { return of(small_tensor_key(tensor)); }
  // For the outputs, together, of a node with that `fingerprint` and inputs of those numbers.
  int64_t of_results(std::string_view fingerprint, std::span<const int64_t> inputs);

 private:
  int64_t of(std::string key);

  std::unordered_map<std::string, int64_t> numbers_;
};

}  // namespace swath::graph
