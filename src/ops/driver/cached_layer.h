// A layer for callers that have no plan, such as the public operators. It prepares each shape when
// it first meets it.
#pragma once

#include <optional>
#include <string>

#include "base/check.h"
#include "base/shape_cache.h"
#include "base/views.h"

namespace swath::ops {

// A dense view to prepare a layer with. Its elements must not be read.
inline MutableView without_data(const TensorInfo& info) {
  alignas(double) static constexpr std::byte kOrigin{};
  return {const_cast<std::byte*>(&kOrigin), info};
}

inline MutableView without_data(const TensorView& like) {
  return reframed(without_data(like.info()), like.shape(), like.strides());
}

template <class Layer>
class CachedLayer {
 public:
  // The arguments are those of the layer's constructor. If that refuses them, `layer` says why.
  template <class... Arguments>
  explicit CachedLayer(const Arguments&... arguments)
      : refusal_(attempt([&] { return &layer_.emplace(arguments...); }).reason()) {}

  const Layer& layer() const {
    require(layer_.has_value(), refusal_);
    return *layer_;
  }

  std::shared_ptr<const typename Layer::Prepared> prepared(const TensorView& x,
                                                           const TensorView* addend,
                                                           const TensorView& y) const {
    const Key key{form_of(x), addend != nullptr ? form_of(*addend) : Form(), form_of(y)};
    return cache_.get(key, [&] { return layer().prepare(x, addend, y); });
  }

 private:
  using Form = std::optional<std::pair<TensorInfo, Strides>>;
  using Key = std::array<Form, 3>;

  static Form form_of(const TensorView& view) { return std::pair(view.info(), view.strides()); }

  std::optional<Layer> layer_;
  std::string refusal_;
  ShapeCache<Key, typename Layer::Prepared> cache_;
};

}  // namespace swath::ops
