#include "ops/einsum/plan.h"

#include <bit>
#include <optional>
#include <tuple>

#include "base/dtypes.h"

namespace swath::ops {
namespace {

// In the order of an implicit output, where the axes under "..." come before them.
constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr int kFirstLetter = kMaxRank;
constexpr std::string_view kEllipsis = "...";

using Terms = std::array<LabelSet, EinsumPlan::kMostOperands>;

std::string_view name_of(int64_t label) {
  return label < kFirstLetter ? kEllipsis : kLetters.substr(label - kFirstLetter, 1);
}

struct Subscripts {
  explicit Subscripts(std::string_view text) {
    for (size_t i = 0; i < text.size(); ++i) {
      if (const size_t letter = kLetters.find(text[i]); letter != std::string_view::npos) {
        letters.push_back(kFirstLetter + static_cast<int64_t>(letter));
      } else if (ellipsis_at < 0 && text.substr(i).starts_with(kEllipsis)) {
        ellipsis_at = letters.rank();
        i += kEllipsis.size() - 1;
      } else {
        require(text[i] == ' ', "einsum: the term '", text,
                "' may hold only letters and one '...'");
      }
    }
  }

  // Axes under "..." line up from the last, as in broadcasting.
  Dims labels(int unnamed) const {
    Dims all;
    for (int i = 0; i <= letters.rank(); ++i) {
      for (int k = unnamed; k > 0 && i == ellipsis_at; --k) all.push_back(kFirstLetter - k);
      if (i < letters.rank()) all.push_back(letters[i]);
    }
    return all;
  }

  Dims letters;
  int ellipsis_at = -1;
};

Dims read_input(std::string_view text, int index, const Shape& shape) {
  const Subscripts subscripts(text);
  const int unnamed = shape.rank() - subscripts.letters.rank();
  require(unnamed == 0 || (unnamed > 0 && subscripts.ellipsis_at >= 0), "einsum: operand ", index,
          " is ", shape, ", which does not suit the term '", text, "'");
  return subscripts.labels(unnamed);
}

// Returns the labels of the axes whose length is not 1.
LabelSet record_lengths(const Dims& labels, const Shape& shape, std::span<int64_t> lengths) {
  LabelSet seen = 0;
  LabelSet varying = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t label = labels[axis];
    int64_t& length = lengths[label];
    // A diagonal's axes do not broadcast against each other.
    const int64_t earlier = has_label(varying, label) ? length : 1;
    const bool repeated = has_label(seen, label);
    require(repeated ? shape[axis] == earlier
                     : shape[axis] == length || shape[axis] == 1 || length == 1,
            "einsum: the axis '", name_of(label), "' has the lengths ", repeated ? earlier : length,
            " and ", shape[axis]);
    seen |= LabelSet{1} << label;
    if (shape[axis] == 1) continue;
    length = shape[axis];
    varying |= LabelSet{1} << label;
  }
  return varying;
}

// Without `text`, the output has the axes under "..." and then the letters that occur once.
Dims read_output(std::optional<std::string_view> text, std::span<const Dims> inputs) {
  std::array<int, 64> uses{};
  for (const Dims& labels : inputs) {
    for (const int64_t label : labels) ++uses[label];
  }
  Dims labels;
  if (!text) {
    for (int label = 0; label < std::ssize(uses); ++label) {
      if (uses[label] == 1 || (uses[label] > 1 && label < kFirstLetter)) labels.push_back(label);
    }
    return labels;
  }
  const auto unused = std::count(uses.begin(), uses.begin() + kFirstLetter, 0);
  labels = Subscripts(*text).labels(kFirstLetter - static_cast<int>(unused));
  for (const int64_t label : labels) {
    require(uses[label] > 0, "einsum: the output's axis '", name_of(label), "' is in no operand");
    require(std::count(labels.begin(), labels.end(), label) == 1, "einsum: the output repeats '",
            name_of(label), "'");
  }
  return labels;
}

// What the product of two terms must keep for the output and the other terms.
LabelSet still_needed(const Terms& terms, int count, int first, int second, LabelSet output) {
  for (int i = 0; i < count; ++i) {
    if (i != first && i != second) output |= terms[i];
  }
  return (terms[first] | terms[second]) & output;
}

double volume(LabelSet set, std::span<const int64_t> lengths) {
  double elements = 1;
  for (; set != 0; set &= set - 1) elements *= static_cast<double>(lengths[std::countr_zero(set)]);
  return elements;
}

// The product that frees the most memory, and then the one with the least arithmetic.
EinsumPlan::Step best_step(const Terms& terms, int count, LabelSet output,
                           std::span<const int64_t> lengths) {
  EinsumPlan::Step best{};
  std::optional<std::tuple<bool, double, double>> least;
  for (int first = 0; first < count; ++first) {
    for (int second = first + 1; second < count; ++second) {
      const LabelSet kept = still_needed(terms, count, first, second, output);
      const std::tuple cost{
          std::popcount(kept) > kMaxRank,
          volume(kept, lengths) - volume(terms[first], lengths) - volume(terms[second], lengths),
          volume(terms[first] | terms[second], lengths)};
      if (least && cost >= *least) continue;
      least = cost;
      best = {first, second, kept};
    }
  }
  require(std::popcount(best.kept) <= kMaxRank, "einsum: a partial product would have ",
          std::popcount(best.kept), " axes; the limit is ", kMaxRank);
  return best;
}

}  // namespace

LabelSet label_set(const Dims& labels) {
  LabelSet set = 0;
  for (const int64_t label : labels) set |= LabelSet{1} << label;
  return set;
}

EinsumPlan::EinsumPlan(std::string_view equation, int64_t operands,
                       FunctionRef<const TensorInfo&(int)> operand)
    : count(static_cast<int>(operands)) {
  require(operands >= 1 && operands <= kMostOperands, "einsum: there are ", operands,
          " operands; there must be from 1 to ", kMostOperands);
  const size_t arrow = equation.find("->");
  std::string_view inputs = equation.substr(0, arrow);
  const int64_t listed = std::count(inputs.begin(), inputs.end(), ',') + 1;
  require(listed == count, "einsum: the equation '", equation, "' takes ", listed,
          " operands, but there are ", count);
  output.dtype = operand(0).dtype;
  require(output.dtype != DType::kBool, "einsum: operand 0 is bool; it must be a number");

  lengths.fill(1);
  Terms terms{};
  for (int i = 0; i < count; ++i) {
    const auto& [dtype, shape] = operand(i);
    require(dtype == output.dtype, "einsum: operand 0 is ", output.dtype, " and operand ", i,
            " is ", dtype, "; they must have one type");
    require_addressable(shape);
    const std::string_view term = inputs.substr(0, inputs.find(','));
    inputs.remove_prefix(std::min(inputs.size(), term.size() + 1));
    input_labels[i] = read_input(term, i, shape);
    terms[i] = record_lengths(input_labels[i], shape, lengths);
  }
  output_labels = read_output(
      arrow != std::string_view::npos ? std::optional(equation.substr(arrow + 2)) : std::nullopt,
      std::span(input_labels).first(count));
  output.shape = shape_of(output_labels);
  require_addressable(output.shape);

  const LabelSet wanted = label_set(output_labels);
  for (int i = 0; i < count; ++i) kept[i] = still_needed(terms, count, i, i, wanted);
  terms = kept;
  for (int left = count; left > 1; --left) {
    const Step step = steps[count - left] = best_step(terms, left, wanted, lengths);
    terms[step.first] = step.kept;
    terms[step.second] = terms[left - 1];
  }
}

Shape EinsumPlan::shape_of(const Dims& labels) const {
  Shape shape = labels;
  for (int64_t& entry : shape) entry = lengths[entry];
  return shape;
}

}  // namespace swath::ops
