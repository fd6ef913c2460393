// Builds a small network in code and runs it. It says whether stripes run down or across.
#include <cstdio>

#include "swath/swath.h"

using swath::Tensor;

swath::Model stripe_classifier(const swath::Context& context) {
  // One filter answers to a change from left to right, and the other from top to bottom.
  const Tensor filters = Tensor::of<float>({2, 1, 2, 2}, {1, -1, 1, -1, 1, 1, -1, -1});

  swath::GraphBuilder graph;
  auto x = graph.input("image", {swath::DType::kFloat32, {1, 1, -1, -1}});
  x = graph.add("Conv", {x, graph.constant(filters)});
  x = graph.add("Relu", {x});
  x = graph.add("GlobalMaxPool", {x});
  x = graph.add("Flatten", {x});
  graph.output("scores", graph.add("Softmax", {x}, {{"axis", 1}}));
  return {context, graph};
}

int main() {
  const swath::Model model = stripe_classifier(swath::default_context());

  float pixels[8][8];
  for (auto& row : pixels) {
    for (int column = 0; column < 8; ++column) row[column] = column % 2 == 0 ? 1 : 0;
  }
  const swath::TensorView image(&pixels[0][0], {1, 1, 8, 8});

  float scores[2];
  model.run({{"image", image}}, {{"scores", swath::MutableView(scores, {1, 2})}});
  std::printf("down %.3f, across %.3f\n", scores[0], scores[1]);
}
