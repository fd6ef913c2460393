// The Compute Library's side of the counts, with channels last and fast math.
#include <arm_compute/runtime/NEON/NEScheduler.h>
#include <arm_compute/runtime/NEON/functions/NEConvolutionLayer.h>
#include <arm_compute/runtime/NEON/functions/NEDepthwiseConvolutionLayer.h>
#include <arm_compute/runtime/NEON/functions/NEPoolingLayer.h>
#include <arm_compute/runtime/Tensor.h>

#include <vector>

#include "guest.h"

namespace {

using namespace arm_compute;

// Over dense memory of our own, so that no function pads it.
struct Operand : Tensor {
  Operand(const TensorShape& shape, DataType type, const QuantizationInfo& quantization = {}) {
    TensorInfo info(shape, 1, type, quantization);
    info.set_data_layout(DataLayout::NHWC);
    allocator()->init(info);
    bytes.resize(info.total_size());
  }
  void fill(const std::string& path = {}) {
    if (info()->has_padding()) throw std::runtime_error("a function padded its operand");
    if (!path.empty()) guest::read(path, bytes.data(), bytes.size());
    allocator()->import_memory(bytes.data());
  }

  std::vector<char> bytes;
};

void count(IFunction& function, Operand& y, const std::string& folder) {
  y.fill();
  function.run();
  guest::count([&] { function.run(); });
  guest::write(folder + "Compute Library.y", y.bytes.data(), y.bytes.size());
}

void run_layer(const std::string& folder, std::istream& job) {
  std::string type;
  unsigned side = 0, inputs = 0, outputs = 0, height = 0, width = 0, stride = 0, dilation = 0;
  bool depthwise = false;
  float high = 0, x_scale = 0, y_scale = 0;
  job >> type >> side >> inputs >> outputs >> height >> width >> stride >> dilation >> depthwise >>
      high >> x_scale >> y_scale;
  const bool levels = type == "int8";
  const DataType data = levels ? DataType::QASYMM8_SIGNED : DataType::F32;
  std::vector<float> scales(outputs);
  guest::read(folder + "scales", scales.data(), outputs * sizeof(float));
  const unsigned output_side = (side - 1) / stride + 1;
  Operand x({inputs, side, side}, data, {x_scale, 0});
  Operand y({outputs, output_side, output_side}, data, {y_scale, 0});
  Operand weights(
      depthwise ? TensorShape(inputs, width, height) : TensorShape(inputs, width, height, outputs),
      levels ? DataType::QSYMM8_PER_CHANNEL : data, QuantizationInfo(scales));
  Operand bias(TensorShape(outputs), levels ? DataType::S32 : data);
  const PadStrideInfo padding(stride, stride, width / 2 * dilation, height / 2 * dilation);
  using Kind = ActivationLayerInfo::ActivationFunction;
  const ActivationLayerInfo activation = high == 0  ? ActivationLayerInfo()
                                         : high < 0 ? ActivationLayerInfo(Kind::RELU)
                                                    : ActivationLayerInfo(Kind::BOUNDED_RELU, high);
  NEDepthwiseConvolutionLayer by_channel;
  NEConvolutionLayer dense;
  if (depthwise) {
    by_channel.configure(&x, &weights, &bias, &y, padding, 1, activation, {dilation, dilation});
  } else {
    dense.configure(&x, &weights, &bias, &y, padding, {}, {dilation, dilation}, activation, true);
  }
  x.fill(folder + "x");
  weights.fill(folder + "weights");
  bias.fill(folder + "bias");
  count(depthwise ? static_cast<IFunction&>(by_channel) : dense, y, folder);
}

void run_pool(const std::string& folder, std::istream& job) {
  unsigned side = 0, channels = 0;
  job >> side >> channels;
  const TensorShape halved(channels, (side + 1) / 2, (side + 1) / 2);
  Operand x({channels, side, side}, DataType::F32);
  Operand y(halved, DataType::F32), indices(halved, DataType::U32);
  NEPoolingLayer pool;
  pool.configure(&x, &y,
                 PoolingLayerInfo(PoolingType::MAX, 3, DataLayout::NHWC, {2, 2, 1, 1}, false, false,
                                  true, true),
                 &indices);
  x.fill(folder + "x");
  indices.fill();
  count(pool, y, folder);
}

}  // namespace

int main() {
  NEScheduler::get().set_num_threads(1);
  return guest::for_each_job(
      [](const std::string& folder, const std::string& kind, std::istream& job) {
        kind == "pool" ? run_pool(folder, job) : run_layer(folder, job);
      });
}
