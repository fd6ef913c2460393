#pragma once

#include "kernels/selection.h"
#include "support/cases.h"

namespace swath::test {

// Every row of these families' selection tables, for `for_each_case` to hold a test to.
template <class... Families>
std::vector<TableRow> rows_of() {
  std::vector<TableRow> rows;
  (kernels::visit_table<Families>([&](const kernels::Kernel<Families>& kernel, Isa isa) {
     rows.push_back({Families::kName, kernel.name, text(isa)});
     return false;
   }),
   ...);
  return rows;
}

}  // namespace swath::test
