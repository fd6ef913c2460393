// The register tiles of products with SVE, for any type and any length of vector. A panel's layout
// does not depend on that length: a tile takes as many of its columns as its vectors hold.
//
// A function takes its instruction set from where it is written, so a `*_simd.cc` file sets the
// target and then includes this.
#pragma once

namespace swath::kernels::SWATH_TIER::sve {
namespace {

// A `Product` gives
//   kStepBytes             of each row and of each column, in one step
//   kRowsPerVector         of sums
//   kVectors               across the widest tile, which has 24 vectors of sums
//   zero()                 a vector of sums
//   broadcast(starts, k)   one step of a vector's rows
//   add(sums, rows, weights)
constexpr int kTileRows = 6, kPanelColumns = 64;

template <class Product>
HWY_INLINE int64_t columns_per_vector() {
  return static_cast<int64_t>(svcntb()) / Product::kStepBytes;
}

template <class Lane>
HWY_INLINE Lane lane_at(const uint8_t* bytes) {
  Lane lane;
  std::memcpy(&lane, bytes, sizeof lane);
  return lane;
}

// SVE's vectors cannot be elements of an array, so the sums are a pack of arguments. They go along
// a tile's shorter side first, whose operands stay in registers meanwhile. A tile that is short
// repeats its last row.
template <class Product, int kRows, int kVectors, class Runs, class Finish, int... kIndex,
          class... Sums>
HWY_INLINE void sum_tile(const Runs& runs, int64_t row, int64_t end, const uint8_t* panel,
                         int64_t column, int64_t width, const Finish& finish,
                         std::integer_sequence<int, kIndex...>, Sums... sums) {
  constexpr int kDown = kRows / Product::kRowsPerVector;
  constexpr auto row_of = [](int i) {
    return (kDown < kVectors ? i % kDown : i / kVectors) * Product::kRowsPerVector;
  };
  constexpr auto vector_of = [](int i) { return kDown < kVectors ? i / kDown : i % kVectors; };
  const int64_t columns = columns_per_vector<Product>(), stride = width * Product::kStepBytes;
  const svbool_t all = svptrue_b8();
  const svbool_t last =
      svwhilelt_b8((column + (kVectors - 1) * columns) * Product::kStepBytes, stride);
  const uint8_t* weights = panel + column * Product::kStepBytes;
  for (int64_t tap = 0; tap < runs.taps(); ++tap) {
    const uint8_t* starts[kRows];
    SWATH_UNROLL for (int r = 0; r < kRows; ++r) starts[r] =
        runs.start(std::min(row + r, end - 1), tap);
    for (int64_t k = 0; k < runs.bytes(); k += Product::kStepBytes, weights += stride) {
      ((sums = Product::add(
            sums, Product::broadcast(starts + row_of(kIndex), k),
            svld1_vnum(vector_of(kIndex) < kVectors - 1 ? all : last, weights, vector_of(kIndex)))),
       ...);
    }
  }
  ((row + row_of(kIndex) < end
        ? finish(sums, row + row_of(kIndex), column + vector_of(kIndex) * columns)
        : void()),
   ...);
}

template <class Product, int kRows, int kVectors, class Runs, class Finish, int... kIndex>
HWY_NOINLINE void sum_tiles(const Runs& given, int64_t row, int64_t end, const uint8_t* panel,
                            int64_t column, int64_t width, const Finish& given_finish,
                            std::integer_sequence<int, kIndex...> indices) {
  const Runs runs = given;
  const Finish finish = given_finish;
  for (; row < end; row += kRows) {
    sum_tile<Product, kRows, kVectors>(runs, row, end, panel, column, width, finish, indices,
                                       (static_cast<void>(kIndex), Product::zero())...);
  }
}

// Calls `finish(sums, row, column)` for each vector of sums, from `column` to the panel's width.
template <class Product, int kVectors = Product::kVectors, class Runs, class Finish>
void sum_strips(const Runs& runs, int64_t row, int64_t end, const uint8_t* panel, int64_t width,
                const Finish& finish, int64_t column = 0) {
  const int64_t columns = columns_per_vector<Product>();
  // A tile of two rows takes what whole tiles leave, if it can.
  const int64_t middle = (end - row) % kTileRows > 2 ? end : end - (end - row) % kTileRows;
  for (; width - column > (kVectors - 1) * columns; column += kVectors * columns) {
    sum_tiles<Product, kTileRows, kVectors>(
        runs, row, middle, panel, column, width, finish,
        std::make_integer_sequence<int, kTileRows * kVectors / Product::kRowsPerVector>());
    sum_tiles<Product, 2, kVectors>(
        runs, middle, end, panel, column, width, finish,
        std::make_integer_sequence<int, 2 * kVectors / Product::kRowsPerVector>());
  }
  if constexpr (kVectors > 1) {
    constexpr int kFewer = Product::kRowsPerVector > 1 ? kVectors / 2 : kVectors - 1;
    if (column < width) sum_strips<Product, kFewer>(runs, row, end, panel, width, finish, column);
  }
}

// A `Unit`, as gemm/spilled.h has it, of a product that can `spill(sums, to, columns)`.
template <class Product>
struct SpillingUnit {
  static constexpr int kRows = 4 * kTileRows, kColumns = kPanelColumns;

  struct Spill {
    HWY_INLINE void operator()(svint32_t vector, int64_t row, int64_t column) const {
      Product::spill(vector, sums + (row - first_row) * kColumns + column, width - column);
    }

    int32_t* sums;
    int64_t first_row, width;
  };

  template <class Runs>
  static void sum(const Runs& runs, int64_t first_row, int64_t rows, const uint8_t* panel,
                  int64_t width, int32_t* sums) {
    sum_strips<Product>(runs, first_row, first_row + rows, panel, width,
                        Spill{sums, first_row, width});
  }
};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER::sve
