// Prints what a smaller build says about the parts that it lacks, and uses some that it has.
#include <iostream>

#include "swath/swath.h"

int main() {
  using namespace swath;
  const Context context;
  const Tensor maps = fill(context, {DType::kFloat32, {4, 4}}, 1);
  const Remap remap(context, maps, maps, {4, 4});
  for (const DType dtype : {DType::kFloat16, DType::kUInt16}) {
    std::cout << remap.validate({dtype, {4, 4}}).reason() << '\n';
  }
  std::cout << Arange(context, 0, 4, 1, DType::kBFloat16).validate().reason() << '\n';
  try {
    Model::load(context, "missing.onnx");
  } catch (const Error& error) {
    std::cout << error.what() << '\n';
  }

  const Tensor halves = cast(context, maps, DType::kFloat16);
  const Tensor bytes = cast(context, halves, DType::kUInt8);
  std::cout << "remapped " << int{*remap.run(bytes).data<uint8_t>()} << '\n';
  for (const KernelTable& table : kernel_tables(context)) {
    for (const KernelInfo& kernel : table.kernels) {
      std::cout << table.family << '.' << kernel.name << '\n';
    }
  }
}
