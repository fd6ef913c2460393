#pragma once

#include <set>
#include <string>

#include "kernels/selection.h"
#include "support/cases.h"

namespace swath::test {

// The families that `rows_of` is used with anywhere in the program, known before any test runs.
inline std::set<std::string>& families_held_to_a_test() {
  static std::set<std::string> names;
  return names;
}

template <class Family>
inline const bool kIsHeldToATest = families_held_to_a_test().insert(Family::kName).second;

// Every row of these families' selection tables, for `for_each_case` to hold a test to.
template <class... Families>
std::vector<TableRow> rows_of() {
  (static_cast<void>(&kIsHeldToATest<Families>), ...);
  std::vector<TableRow> rows;
  (kernels::visit_table<Families>([&](const kernels::Kernel<Families>& kernel, Isa isa) {
     rows.push_back({Families::kName, kernel.name, text(isa)});
     return false;
   }),
   ...);
  return rows;
}

// Those whose names start with `prefix`, or with `keep` false, the others.
inline std::vector<TableRow> named(std::string_view prefix, std::vector<TableRow> rows,
                                   bool keep = true) {
  std::erase_if(rows, [&](const TableRow& row) { return row.kernel.starts_with(prefix) != keep; });
  return rows;
}

}  // namespace swath::test
