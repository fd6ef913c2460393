#include "opencl/ops/ops.h"

namespace swath::opencl {

void gather(Commands& commands, std::string_view subject, const GatherOptions& options,
            const View& x, const View& indices, const View& y) {
  require(options.indexing != Indexing::kTuples, "the device has no kernel for tuples of indices");
  require(indices.dtype() == DType::kInt32 || indices.dtype() == DType::kInt64,
          "the device has no kernel for indices of ", indices.dtype());
  const int axis = normalize_axis("gather", options.axis, x.rank());
  Strides x_strides = x.strides(), index_strides = indices.strides();
  x_strides[axis] = 0;
  if (options.indexing == Indexing::kSlices) {
    x_strides = without_axis(x_strides, axis);
    index_strides = Dims::filled(y.rank(), 0);
    for (int i = 0; i < indices.rank(); ++i) {
      x_strides = with_axis(x_strides, axis, 0);
      index_strides[axis + i] = indices.strides()[i];
    }
  }
  Program program = program_of(commands, "gather");
  define_tensor(program, commands.limits(), "Y", as_bits(y).dtype());
  define_tensor(program, commands.limits(), "INDEX", indices.dtype());
  const Loop loop({as_bits(y), reframed(as_bits(x), y.shape(), x_strides),
                   reframed(indices, y.shape(), index_strides)},
                  row_major_order(y.rank()));
  program.define("AXES", loop.outer_axes());
  const View fault = commands.fault(text(subject, "gather: an index is outside axis ", axis,
                                         ", which has ", x.shape()[axis], " elements"));
  commands.launch(program, "gather", {loop.slices(), loop.outer_count(), 1},
                  loop.arguments().add({x.shape()[axis], x.strides()[axis], fault}));
}

}  // namespace swath::opencl
