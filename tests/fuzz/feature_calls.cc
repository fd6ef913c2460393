// Corners, optical flow, oriented gradients and regions.
#include "fuzz/operators.h"
#include "swath/corners.h"
#include "swath/hog.h"
#include "swath/optical_flow.h"
#include "swath/regions.h"

namespace swath::fuzz {
namespace {

Tensor grey(Draw& d, DType other = DType::kUInt8, double highest = 255) {
  return d.tensor({d.dtype({DType::kUInt8, other}), {d.number(1, 50), d.number(1, 90)}}, 0,
                  highest);
}

// An output with any number of rows.
Tensor list(Draw& d, DType dtype, int64_t rows, int64_t columns = 0) {
  return d.output({dtype, columns > 0 ? Shape{rows, columns} : Shape{rows}});
}

constexpr Call kFeatureCalls[] = {
    [](Draw& d, const Context& context) {
      const FastCorners op(context, d.number(0, 99), {d.flag()});
      const Tensor x = grey(d);
      const int64_t rows = d.byte();
      is_valid(op, enlarged(d, x.info()));
      const int64_t count =
          op.run(x, list(d, DType::kInt32, rows, 2), list(d, DType::kInt32, rows));
      expect(count <= op.validate(x.info()).value().shape[0], "validate gives the most corners");
    },
    [](Draw& d, const Context& context) {
      exercise(d, HarrisResponse(context, {d.number(1, 31), d.number(3, 7) | 1, d.real(0, 0.2)}),
               grey(d, DType::kFloat32));
    },
    [](Draw& d, const Context& context) {
      const GoodFeaturesOptions options{d.real(0, 1), d.real(0, 30), d.number(1, 5),
                                        d.maybe(d.real(0, 0.2))};
      exercise(d, GoodFeatures(context, d.number(0, 200), options), grey(d, DType::kFloat32));
    },
    [](Draw& d, const Context& context) {
      exercise(d, SuppressNonMaxima(context, d.number(1, 12) | 1), grey(d, DType::kFloat32));
    },
    [](Draw& d, const Context& context) {
      const OpticalFlowOptions options{d.number(3, 40), d.number(1, 6), d.number(1, 30),
                                       d.real(0, 0.1), d.flag() ? 0 : d.real(0, 0.01)};
      const Tensor before = grey(d), after = d.tensor(before.info(), 0, 255);
      const Tensor points =
          d.tensor({d.dtype({DType::kFloat32, DType::kInt32}), {d.number(0, 9), 2}}, -2, 50);
      is_valid(OpticalFlow(context, options), enlarged(d, before.info()), after.info(),
               enlarged(d, points.info()));
      optical_flow(context, before, after, points, options);
    },
    [](Draw& d, const Context& context) {
      const HogOptions options{d.number(1, 9), d.number(1, 3), d.number(2, 12), d.flag()};
      const Shape shape{d.number(1, 30), d.number(1, 70), d.number(1, 4)};
      exercise(d, Hog(context, options), d.tensor({DType::kUInt8, shape}, 0, 255));
    },
    [](Draw& d, const Context& context) {
      const int64_t block = d.number(1, 2), rows = d.byte();
      const Tensor weights = d.tensor(
          {d.float_type(), {d.number(1, 3), d.number(1, 3), block, block, d.number(2, 9)}});
      const HogDetect op(context, weights, d.single(-1, 1),
                         {d.number(3, 9), d.flag(), d.single(-1, 1), d.real(1.1, 2), d.number(1, 5),
                          d.maybe(d.single(0, 1))});
      const Tensor x = grey(d);
      is_valid(op, enlarged(d, x.info()));
      op.run(x, list(d, DType::kFloat32, rows, 4), list(d, DType::kFloat32, rows));
    },
    [](Draw& d, const Context& context) { otsu_threshold(context, grey(d, DType::kUInt16)); },
    [](Draw& d, const Context& context) {
      const AdaptiveThresholdOptions options{d.pick<AdaptiveMethod>(), d.pick<ThresholdMode>(2),
                                             d.real(0, 255)};
      exercise(d, AdaptiveThreshold(context, d.number(3, 21) | 1, d.real(-9, 9), options), grey(d));
    },
    [](Draw& d, const Context& context) {
      const ConnectedComponents op(context, {d.rarely() ? d.extreme() : d.flag() ? 4 : 8});
      const Tensor x = grey(d, DType::kBool, 2);
      const int64_t rows = d.byte();
      is_valid(op, enlarged(d, x.info()));
      op.run(x, d.output(op.validate(x.info()).value()), list(d, DType::kInt32, rows, 5),
             list(d, DType::kFloat64, rows, 2));
    },
};

}  // namespace

std::span<const Call> feature_calls() { return kFeatureCalls; }

}  // namespace swath::fuzz
