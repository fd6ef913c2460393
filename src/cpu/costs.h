// The numbers that cost models weigh, for each kind of core. They choose a layer's method, and so
// the last bits of its result, which is why they come from a table and never from a clock.
#pragma once

#include <cstdint>
#include <string_view>

#include "swath/context.h"

namespace swath {

// Times are in cycles, and a step is one row of a matrix kernel's panel. The values here were tuned
// on whole networks on an Ice Lake. A row gives only those that differ.
struct CoreCosts {
  // For each size of Winograd's tile.
  struct ByTile {
    double operator[](int tile) const { return tile == 4 ? four : two; }

    double two, four;
  };

  // The widest vectors of which the core can multiply two in a cycle.
  int64_t vector_bytes = 64;
  // What one core reads in a cycle.
  double shared_cache_bytes = 20, memory_bytes = 4;
  // Of the shorter of arithmetic and waiting for memory, the share that prefetching does not hide.
  double unhidden_share = 0.25;
  double start_a_task = 600;
  // Cores are rarely equal, and the last to finish trails by this share of its task.
  double straggler_share = 0.15;

  // A panel of one vector takes a load for each multiplication, and so as long as this many.
  double vectors_in_a_narrow_panel = 1.6;
  double steps_to_start_a_run = 3, steps_to_start_and_store = 8;
  double pack_a_byte = 1, pack_a_vector = 3;
  // Loading weights takes as long as multiplying so many rows by them. The second includes packing.
  double rows_to_load_weights = 4, rows_to_pack_a_head = 8;
  double start_a_product = 300, start_a_head = 1000, steps_of_a_softmax = 30;

  // A product that skips zeros: each load of a step, the least that a step takes as it waits for
  // the one before, and each piece of a row.
  double sparse_load = 0.8, shortest_sparse_step = 3.5, start_a_sparse_piece = 10;

  // For one vector of channels.
  double depthwise_tap = 0.75, move_a_vector = 2;
  ByTile transform_floats{35, 130}, transform_levels{30, 110}, transform_sums{40, 130};
  // The arithmetic that transforms one vector of weights on the fly, counted in tiles.
  double tiles_to_transform_weights = 2.5;

  double finish_levels = 8, channels_to_start_and_store = 24;
  // Quantized Winograd's weights take up to eight times the room, and must bring the time to this.
  double share_worth_the_memory = 0.8;
};

// On x86, CPUID's vendor, family and model. On Arm, "Arm" and MIDR's implementer and part.
struct CoreId {
  std::string_view maker;
  int family = 0, model = 0;
};

CoreId detect_core();

struct CostRow {
  const char* name;
  // The cores from `first` to the model `last`.
  CoreId first;
  int last;
  CoreCosts costs;
};

// The first row that lists the core, or else the architecture's default.
const CostRow& cost_row(const CoreId& core);

// This CPU's row. A core that splits the context's vectors is slower at all arithmetic, so a cycle
// here is the time that it takes to multiply two of them.
CoreCosts costs_of(const Context& context);

// How often the process has called `costs_of`. Tests use it to prove that a warm run never does.
int64_t cost_model_calls();

}  // namespace swath
