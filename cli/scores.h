// The best classes in a classifier's output.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "swath/tensor.h"

namespace swath::cli {

struct Ranked {
  int64_t index;
  double score;
};

/// The number of classes in scores such as [1000], [8, 1000] or [1, 1000, 1, 1]; otherwise 0.
int64_t count_classes(const TensorInfo& info);

/// For each item of the batch, the `count` highest scores. Ties go to the lower index; NaN is last.
std::vector<std::vector<Ranked>> top_classes(const TensorView& scores, int64_t count, bool softmax);

/// What to know about scores that are NaN or that give NaN; empty if there are none.
std::string warning_about(const TensorView& scores, bool softmax);

}  // namespace swath::cli
