#include "swath/model.h"

#include <random>

#include "base/check.h"
#include "fuzz/draw.h"
#include "fuzz/targets.h"

namespace swath::fuzz {
namespace {

constexpr ModelLimits kLimits{.tensor_bytes = 4 * kMostElements, .nesting = 4, .loop_trips = 16};
constexpr int kMostNodesRun = 2000;

// `free_length` stands for each length that the model leaves open.
Tensor input_like(Draw& draw, const ValueInfo& declared, int64_t free_length) {
  TensorInfo info{declared.dtype.value_or(DType::kFloat32), {}};
  for (const auto& axis : declared.shape.value_or(std::vector<ValueInfo::Dimension>(2))) {
    info.shape.push_back(axis.size < 0 ? free_length : axis.size);
  }
  return draw.tensor(info, 0, 2);
}

void run(const Model& model, Draw& draw, int64_t free_length) {
  std::vector<Tensor> tensors;
  std::vector<Named<TensorView>> inputs;
  for (const ValueInfo& declared : model.inputs()) {
    inputs.push_back(
        {declared.name, tensors.emplace_back(input_like(draw, declared, free_length))});
  }
  int nodes = 0;
  model.run(inputs, std::vector<std::string>(),
            {.cancelled = [&] { return ++nodes > kMostNodesRun; }});
}

}  // namespace

bool model(std::string_view bytes) try {
  // The file's length chooses the inputs' values and strides, but none of the rare wrong ones.
  std::string choices(64, '\0');
  std::minstd_rand random(bytes.size());
  for (char& choice : choices) choice = static_cast<char>(random() % 250);
  Draw draw(choices);
  const Model model =
      Model::load(draw.context(), std::as_bytes(std::span(bytes)), {.limits = kLimits});
  // The second run meets the first one's plan, if the shapes are fixed.
  for (const int64_t free_length : {3, 1}) run(model, draw, free_length);
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace swath::fuzz
