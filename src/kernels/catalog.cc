// Every kernel family, for `swath kernels`.
#include "kernels/activation/activation.h"
#include "kernels/color/color.h"
#include "kernels/copy/copy.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/fft/fft.h"
#include "kernels/normalize/normalize.h"
#include "kernels/peak/peak.h"
#include "kernels/reduce/reduce.h"
#include "kernels/resize/resize.h"
#include "kernels/roi/roi.h"
#include "kernels/softmax/softmax.h"
#include "swath/machine.h"

namespace swath {
namespace {

template <class Family>
KernelTable describe(const Context& context) {
  KernelTable table{Family::kName, {}};
  kernels::visit_table<Family>([&](const kernels::Kernel<Family>& kernel, Isa isa) {
    table.kernels.push_back({kernel.name, text(isa), context.state().isas.has(isa)});
    return false;
  });
  return table;
}

}  // namespace

std::vector<KernelTable> kernel_tables(const Context& context) {
  using namespace kernels;
  return {
      describe<ActivationFamily>(context),  describe<ChannelsFamily>(context),
      describe<ColorFamily>(context),       describe<CopyFamily>(context),
      describe<ElementwiseFamily>(context), describe<FftFamily>(context),
      describe<NormalizeFamily>(context),   describe<PeakFamily>(context),
      describe<ReduceFamily>(context),      describe<ResizeFamily>(context),
      describe<RoiFamily>(context),         describe<ScaleLevelsFamily>(context),
      describe<SoftmaxFamily>(context),
  };
}

}  // namespace swath
