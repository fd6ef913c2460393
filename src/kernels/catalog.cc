// Every kernel family, for `swath kernels`.
#include "kernels/activation/activation.h"
#include "kernels/attention/attention.h"
#include "kernels/color/color.h"
#include "kernels/copy/copy.h"
#include "kernels/depthwise/depthwise.h"
#include "kernels/edges/edges.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/features/features.h"
#include "kernels/fft/fft.h"
#include "kernels/filter/filter.h"
#include "kernels/filter/filter3x3.h"
#include "kernels/gemm/gemm.h"
#include "kernels/gemm/sparse.h"
#include "kernels/normalize/normalize.h"
#include "kernels/peak/peak.h"
#include "kernels/pixels/pixels.h"
#include "kernels/pool/pool.h"
#include "kernels/quantize/quantize.h"
#include "kernels/quantized_gemm/quantized_gemm.h"
#include "kernels/quantized_winograd/quantized_winograd.h"
#include "kernels/range/range.h"
#include "kernels/reduce/reduce.h"
#include "kernels/remap/remap.h"
#include "kernels/reorient/reorient.h"
#include "kernels/resize/resize.h"
#include "kernels/roi/roi.h"
#include "kernels/small_weights/small_weights.h"
#include "kernels/softmax/softmax.h"
#include "kernels/statistics/statistics.h"
#include "kernels/winograd/winograd.h"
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
  std::vector<KernelTable> tables;
  tables.push_back(describe<ActivationFamily>(context));
  tables.push_back(describe<AdaptiveFamily>(context));
  tables.push_back(describe<AttentionFamily>(context));
  tables.push_back(describe<CannyFamily>(context));
  tables.push_back(describe<ByteSoftmaxFamily>(context));
  tables.push_back(describe<ByteTableFamily>(context));
  tables.push_back(describe<ChannelsFamily>(context));
  tables.push_back(describe<ColorFamily>(context));
  tables.push_back(describe<ColorSpaceFamily>(context));
  tables.push_back(describe<YuvDecodeFamily>(context));
  tables.push_back(describe<CopyFamily>(context));
  tables.push_back(describe<CornerFamily>(context));
  tables.push_back(describe<DepthwiseFamily>(context));
  tables.push_back(describe<ElementwiseFamily>(context));
  tables.push_back(describe<FastFamily>(context));
  tables.push_back(describe<FftFamily>(context));
  tables.push_back(describe<Filter3x3Family>(context));
  tables.push_back(describe<FlowFamily>(context));
  tables.push_back(describe<HogFamily>(context));
  tables.push_back(describe<IntegralFamily>(context));
  tables.push_back(describe<MedianFamily>(context));
  tables.push_back(describe<GemmFamily>(context));
  tables.push_back(describe<NormalizeFamily>(context));
  tables.push_back(describe<PeakFamily>(context));
  tables.push_back(describe<PixelFamily>(context));
  tables.push_back(describe<PixelPairFamily>(context));
  tables.push_back(describe<PixelRunFamily>(context));
  tables.push_back(describe<PoolFamily>(context));
  tables.push_back(describe<QuantizeFamily>(context));
  tables.push_back(describe<QuantizedDepthwiseFamily>(context));
  tables.push_back(describe<QuantizedGemmFamily>(context));
  tables.push_back(describe<StagingFamily>(context));
  tables.push_back(describe<QuantizedWinogradFamily>(context));
  tables.push_back(describe<RangeFamily>(context));
  tables.push_back(describe<ReduceFamily>(context));
  tables.push_back(describe<RemapFamily>(context));
  tables.push_back(describe<RemapLocateFamily>(context));
  tables.push_back(describe<RemapProjectFamily>(context));
  tables.push_back(describe<ReorientFamily>(context));
  tables.push_back(describe<ResizeFamily>(context));
  tables.push_back(describe<RoiFamily>(context));
  tables.push_back(describe<RowLoadFamily>(context));
  tables.push_back(describe<ScaleLevelsFamily>(context));
  tables.push_back(describe<SmallWeightsFamily>(context));
  tables.push_back(describe<SoftmaxFamily>(context));
  tables.push_back(describe<SparseGemmFamily>(context));
  tables.push_back(describe<StatisticsFamily>(context));
  tables.push_back(describe<TapFamily>(context));
  tables.push_back(describe<WinogradFamily>(context));
  return tables;
}

}  // namespace swath
