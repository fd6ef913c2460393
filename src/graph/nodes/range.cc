#include "swath/range.h"

#include "base/dtypes.h"
#include "graph/nodes/node.h"

namespace swath::graph {
namespace {

Binder range(NodeReader& node) {
  node.ignore("stash_type");  // elements are always computed in double
  return [](Binding& binding) {
    const DType dtype = binding.info(0).dtype;
    const auto number = [&](int i) -> Arange::Number {
      require(binding.info(i).dtype == dtype, "input ", i, " is ", binding.info(i), "; it must be ",
              dtype, " like the first");
      if (is_float(dtype)) return binding.real(i);
      if (dtype == DType::kUInt64) return static_cast<uint64_t>(binding.integer(i));
      return binding.integer(i);
    };
    const Arange range{binding.context(), number(0), number(1), number(2), dtype};
    declare_result<0>(binding, range);
    return RangeWork{range};
  };
}

constexpr NodeType kTypes[] = {{"Range", 11, 3, range}};

}  // namespace

NodeTable range_nodes() { return kTypes; }

}  // namespace swath::graph
