#include "scores.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "io/console.h"
#include "io/numbers.h"

namespace swath::cli {
namespace {

bool ranks_higher(const Ranked& a, const Ranked& b) {
  const auto key = [](const Ranked& x) {
    return std::tuple(std::isnan(x.score), std::isnan(x.score) ? 0 : -x.score, x.index);
  };
  return key(a) < key(b);
}

void apply_softmax(std::vector<Ranked>& all, double highest) {
  double sum = 0;
  for (Ranked& entry : all) sum += entry.score = std::exp(entry.score - highest);
  for (Ranked& entry : all) entry.score /= sum;
}

}  // namespace

int64_t count_classes(const TensorInfo& info) {
  if (info.shape.rank() == 0 || info.elements() == 0) return 0;
  const int64_t item = info.elements() / (info.shape.rank() == 1 ? 1 : info.shape[0]);
  const int64_t* first = info.shape.begin() + (info.shape.rank() == 1 ? 0 : 1);
  return item == *std::max_element(first, info.shape.end()) ? item : 0;
}

std::vector<std::vector<Ranked>> top_classes(const TensorView& scores, int64_t count,
                                             bool softmax) {
  const std::vector<double> numbers = numbers_in(scores);
  const int64_t classes = count_classes(scores.info());
  std::vector<std::vector<Ranked>> items;
  std::vector<Ranked> all(classes);
  const auto cut = all.begin() + std::min(count, classes);
  for (size_t first = 0; first < numbers.size(); first += classes) {
    for (int64_t index = 0; index < classes; ++index) all[index] = {index, numbers[first + index]};
    std::partial_sort(all.begin(), cut, all.end(), ranks_higher);
    if (softmax) apply_softmax(all, all[0].score);
    items.emplace_back(all.begin(), cut);
  }
  return items;
}

std::string warning_about(const TensorView& scores, bool softmax) {
  const std::vector<double> numbers = numbers_in(scores);
  if (const int64_t nans = std::ranges::count_if(numbers, [](double x) { return std::isnan(x); })) {
    return counted(nans, "score is", "scores are") + " NaN, and ranked last" +
           (softmax ? "; their softmax is NaN for every class" : "");
  }
  const int64_t classes = count_classes(scores.info());
  for (auto item = numbers.begin(); softmax && item != numbers.end(); item += classes) {
    if (std::isinf(*std::max_element(item, item + classes))) {
      return "the highest score is infinite, so the softmax is NaN";
    }
  }
  return "";
}

}  // namespace swath::cli
