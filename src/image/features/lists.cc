#include "image/features/lists.h"

namespace swath::image {

void require_lists(std::string_view op, const Lists& lists, const TensorInfo& first_row,
                   const TensorInfo& second_row) {
  const int64_t rows = lists.first.rank() > 0 ? lists.rows() : 0;
  require_output(op, lists.first, {first_row.dtype, with_axis(first_row.shape, 0, rows)});
  require_output(op, lists.second, {second_row.dtype, with_axis(second_row.shape, 0, rows)});
  require(!may_overlap(lists.first, lists.second), op, ": the outputs overlap in memory");
}

}  // namespace swath::image
