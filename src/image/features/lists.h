// What the functions that find points, boxes and regions share. How many they find depends on the
// image.
#pragma once

#include <initializer_list>
#include <string_view>

#include "base/function_ref.h"
#include "image/image.h"

namespace swath::image {

// Two outputs with a row for each thing found. They may have any number of rows, but the same.
struct Lists {
  int64_t rows() const { return first.shape()[0]; }

  MutableView first, second;
};

// Gives the outputs, once the number of things is known.
using ListsFor = FunctionRef<Lists(int64_t count)>;

// Refuses lists whose rows are not `first_row` and `second_row`, or that overlap.
void require_lists(std::string_view op, const Lists& lists, const TensorInfo& first_row,
                   const TensorInfo& second_row);

// Writes row `index` of a list, through any strides.
template <class T>
void write_row(const MutableView& list, int64_t index, std::initializer_list<T> values) {
  T* row = static_cast<T*>(list.data()) + index * list.strides()[0];
  for (int64_t i = 0; i < std::ssize(values); ++i)
    row[i * list.strides().back()] = values.begin()[i];
}

}  // namespace swath::image
