#include "reference/einsum.h"

#include <cmath>

namespace swath::reference {

Expected einsum(const std::vector<std::string>& terms, const std::string& output,
                const std::vector<Array>& operands, double epsilon) {
  std::string letters;
  Shape lengths;
  for (size_t i = 0; i < terms.size(); ++i) {
    for (int axis = 0; axis < std::ssize(terms[i]); ++axis) {
      if (letters.find(terms[i][axis]) == std::string::npos) {
        letters += terms[i][axis];
        lengths.push_back(1);
      }
      const int64_t length = operands[i].shape[axis];
      if (length != 1) lengths[static_cast<int>(letters.find(terms[i][axis]))] = length;
    }
  }
  const auto spelled = [&](const std::string& term, const Dims& values) {
    Dims chosen;
    for (const char letter : term) chosen.push_back(values[static_cast<int>(letters.find(letter))]);
    return chosen;
  };
  // Sums of n numbers stray by about the root of n roundings.
  double count = 1;
  for (int i = 0; i < lengths.rank(); ++i) {
    if (output.find(letters[i]) == std::string::npos) count *= static_cast<double>(lengths[i]);
  }
  const double roundings = static_cast<double>(terms.size()) + 2 * std::sqrt(count);
  Expected y{Array(spelled(output, lengths))};
  for_each_index(lengths, [&](const Dims& at) {
    double product = 1;
    for (size_t i = 0; i < terms.size(); ++i)
      product *= operands[i].broadcast_at(spelled(terms[i], at));
    y.value[spelled(output, at)] += product;
    y.tolerance[spelled(output, at)] += roundings * epsilon * std::abs(product);
  });
  return y;
}

}  // namespace swath::reference
