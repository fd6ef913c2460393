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
  // The bytes that one core reads in a cycle.
  double shared_cache_bytes = 20, memory_bytes = 4;
  // Prefetching overlaps arithmetic with waiting for memory. This share of the shorter one remains.
  double unhidden_share = 0.25;
  double start_a_task = 600;
  // Cores are rarely equal, and the last to finish trails by this share of its task.
  double straggler_share = 0.15;

  // A panel that is one vector wide needs a load for each multiplication, so it takes as long as
  // this many vectors of a wide panel.
  double vectors_in_a_narrow_panel = 1.6;
  // A matrix kernel's overheads, counted in steps: for each run of inputs, and for each tile.
  double steps_to_start_a_run = 3, steps_to_start_and_store = 8;
  // Packing weights that are used only once: those of a convolution, and of a matrix product.
  double pack_a_byte = 1, pack_a_vector = 3;
  // Loading weights takes as long as multiplying so many rows by them. The second is for the keys
  // and values of an attention head, and includes packing them.
  double rows_to_load_weights = 4, rows_to_pack_a_head = 8;
  // The fixed costs of a matrix product and of an attention head, and its softmax in steps.
  double start_a_product = 300, start_a_head = 1000, steps_of_a_softmax = 30;

  // For a product that skips zeros: each load of a step, the least that a step takes as it waits
  // for the one before, and the start of each piece of a row.
  double sparse_load = 0.8, shortest_sparse_step = 3.5, start_a_sparse_piece = 10;

  // For one vector of channels: a tap of a depthwise layer, and a load with its store.
  double depthwise_tap = 0.75, move_a_vector = 2;
  // Winograd's transform of one vector of a tile: of floats, and of a quantized layer's inputs and
  // sums.
  ByTile transform_floats{35, 130}, transform_levels{30, 110}, transform_sums{40, 130};
  // Transforming weights on the fly takes as long as multiplying this many more tiles by them.
  double tiles_to_transform_weights = 2.5;

  // For quantized layers: the epilogue of one pixel in one panel, and the overhead of each of
  // Winograd's products, counted in input channels.
  double finish_levels = 8, channels_to_start_and_store = 24;
  // Quantized Winograd's weights take up to eight times the room, so it is chosen only if it cuts
  // the time to this share of the plain product's.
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
  // The cores of `first`'s maker and family, from its model to `last_model`.
  CoreId first;
  int last_model;
  CoreCosts costs;
};

// The first row that lists the core, or else the architecture's default.
const CostRow& cost_row(CoreId core);

// This CPU's row, scaled so that a "cycle" is the time to multiply two of the context's vectors.
// That is two real cycles on a core that splits them in halves, as Zen 4 does with AVX-512's.
CoreCosts costs_of(const Context& context);

// How often the process has called `costs_of`. Tests use it to prove that a warm run never does.
int64_t cost_model_calls();

}  // namespace swath
