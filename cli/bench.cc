// swath bench
#include <algorithm>
#include <charconv>
#include <random>

#include "commands.h"
#include "feeds.h"
#include "io/file.h"
#include "io/numbers.h"
#include "io/stopwatch.h"
#include "json.h"
#include "kept_files.h"
#include "swath/machine.h"

namespace swath::cli {
namespace {

constexpr size_t kFewestRuns = 3;
constexpr size_t kMostProfiles = 25;

Shape parse_shape(const std::string& text) {
  Shape shape;
  for (const char *at = text.data(), *end = at + text.size(); at < end; ++at) {
    int64_t size = 0;
    const auto result = std::from_chars(at, end, size);
    at = result.ptr;
    if (result.ec != std::errc{} || (at != end && *at != ',' && *at != 'x')) {
      throw Error("--shape is " + text +
                  "; give sizes such as 1,3,224,224, after NAME= if you like");
    }
    shape.push_back(size);
  }
  return shape;
}

// An open batch axis is taken as one. A guess at any other axis would time something else.
Shape declared_shape(const ValueInfo& input) {
  const Error open("the shape of " + to_string(input) + " is open; give --shape, or a file");
  if (!input.shape) throw Error(open);
  Shape shape;
  for (const ValueInfo::Dimension& dimension : *input.shape) {
    if (dimension.size < 0 && shape.rank() > 0) throw Error(open);
    shape.push_back(dimension.size < 0 ? 1 : dimension.size);
  }
  return shape;
}

// Random numbers below one; or for integers all ones, which suit both indices and masks.
Tensor made_up(const TensorInfo& info, const ModelLimits& limits) {
  if (info.bytes() > limits.tensor_bytes) {
    throw Error("an input of " + to_string(info) + " is over the limit (--max-tensor-bytes)");
  }
  std::vector<double> numbers(info.elements(), 1);
  std::minstd_rand random;
  if (is_real(info.dtype)) {
    for (double& number : numbers) number = 0x1p-31 * random();
  }
  return tensor_of(info, numbers);
}

Feeds feeds_for(const Context& context, const Model& model, const BenchArguments& arguments) {
  Feeds feeds = FeedReader(context, model, {}).read(assign_to_inputs(model, arguments.inputs));
  const Files shapes = assign_to_inputs(model, arguments.shapes);
  for (const ValueInfo& input : model.inputs()) {
    if (feeds.contains(input.name)) continue;
    const Shape shape =
        shapes.contains(input.name) ? parse_shape(shapes.at(input.name)) : declared_shape(input);
    feeds[input.name] =
        made_up({input.dtype.value_or(DType::kFloat32), shape}, arguments.model.options.limits);
  }
  return feeds;
}

void check_trace(const Model& model, const BenchArguments& arguments) {
  KeptFiles kept;
  kept.add_model(arguments.model.path);
  for (const auto& [name, path] : assign_to_inputs(model, arguments.inputs)) kept.add(path);
  kept.check_destination(arguments.trace);
}

double percentile(std::vector<double> values, size_t percent) {
  const auto at = values.begin() + values.size() * percent / 100;
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

std::vector<double> time_runs(const Model& model, Model::Inputs inputs,
                              const BenchArguments& arguments) {
  std::vector<double> times;
  const Stopwatch all;
  while (arguments.runs
             ? std::ssize(times) < *arguments.runs
             : times.size() < kFewestRuns || all.milliseconds() < 1e3 * arguments.seconds) {
    const Stopwatch one;
    model.run(inputs);
    times.push_back(one.milliseconds());
  }
  return times;
}

// Each layer with its median time.
std::vector<LayerProfile> typical_layers(const Model& model, Model::Inputs inputs, size_t runs) {
  std::vector<LayerProfile> layers = model.profile(inputs);
  std::vector<std::vector<double>> times(layers.size());
  for (size_t run = 0; run < runs; ++run) {
    const std::vector<LayerProfile> next = run == 0 ? layers : model.profile(inputs);
    if (next.size() != layers.size()) continue;  // a random branch went another way
    for (size_t i = 0; i < layers.size(); ++i) times[i].push_back(next[i].seconds);
  }
  for (size_t i = 0; i < layers.size(); ++i) layers[i].seconds = percentile(times[i], 50);
  return layers;
}

// A layer's speed, and its share of whichever of the machine's limits it is nearer to.
struct Rates {
  Rates(const LayerProfile& layer, const MachineLimits& limits) {
    const double nanoseconds = std::max(1.0, 1e9 * layer.seconds);
    gflops = layer.flops / nanoseconds;
    gigabytes_per_second = layer.bytes / nanoseconds;
    const double of_arithmetic = gflops / limits.gflops;
    share = std::max(of_arithmetic, gigabytes_per_second / limits.gigabytes_per_second);
    limit = share == of_arithmetic && share > 0 ? "FMA" : "copy";
    // The limits are the CPU's.
    if (layer.device != "cpu") share = 0, limit = "";
  }

  double gflops, gigabytes_per_second, share;
  const char* limit;
};

Json to_json(const LayerProfile& layer, const MachineLimits& limits) {
  const Rates rates(layer, limits);
  return {{"name", layer.name},
          {"op", layer.op},
          {"depth", layer.depth},
          {"kernel", layer.kernel},
          {"device", layer.device},
          {"why_on_cpu", layer.why_on_cpu},
          {"dtype", to_string(layer.output.dtype)},
          {"shape", sizes_of(layer.output.shape)},
          {"ms", 1e3 * layer.seconds},
          {"gflops", rates.gflops},
          {"gigabytes_per_second", rates.gigabytes_per_second},
          {"limit", rates.limit},
          {"share_of_limit", rates.share}};
}

// In the Trace Event Format, which counts microseconds. A viewer draws an event below the one
// whose time holds it.
void write_trace(const std::string& path, const std::vector<LayerProfile>& layers,
                 const MachineLimits& limits) {
  Json events = Json::array();
  for (const LayerProfile& layer : layers) {
    events.push_back({{"name", layer.op},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", 1},
                      {"ts", 1e6 * layer.start},
                      {"dur", 1e6 * layer.seconds},
                      {"args", to_json(layer, limits)}});
  }
  const std::string text = to_text({{"traceEvents", events}});
  write_file(path, [&](std::FILE* file) { std::fprintf(file, "%s\n", text.c_str()); });
}

void print_layers(const std::vector<LayerProfile>& layers, const MachineLimits& limits) {
  double total = 1e-12;
  // A step inside an If or a Loop is part of that step's time.
  for (const LayerProfile& layer : layers) total += layer.depth == 0 ? layer.seconds : 0;
  std::vector<std::vector<std::string>> rows{
      {"ms", "time", "GFLOP/s", "GB/s", "of", "limit", "operator", "output", "kernel", "layer"}};
  for (const LayerProfile& layer : layers) {
    const Rates rates(layer, limits);
    rows.push_back({formatted("%.3f", 1e3 * layer.seconds),
                    formatted("%.1f%%", 100 * layer.seconds / total),
                    formatted("%.1f", rates.gflops), formatted("%.1f", rates.gigabytes_per_second),
                    *rates.limit != 0 ? formatted("%.0f%%", 100 * rates.share) : "", rates.limit,
                    std::string(2 * layer.depth, ' ') + layer.op, to_string(layer.output.shape),
                    layer.kernel, layer.name});
  }
  print_table("rrrrrlllll", rows);
  for (const LayerProfile& layer : layers) {
    if (!layer.why_on_cpu.empty())
      print("On the CPU: " + layer.name + " (" + layer.op + "): " + layer.why_on_cpu);
  }
}

}  // namespace

void bench_command(const Context& context, const BenchArguments& arguments, bool json) {
  const Stopwatch loading;
  const Model model = load_model(context, arguments.model);
  const double load = loading.milliseconds();
  if (!arguments.trace.empty()) check_trace(model, arguments);
  const Feeds feeds = feeds_for(context, model, arguments);
  const std::vector<Named<TensorView>> inputs = views_of(feeds);

  const Stopwatch warming;
  model.run(inputs);
  const double first = warming.milliseconds();
  const std::vector<double> times = time_runs(model, inputs, arguments);
  const auto layers = typical_layers(model, inputs, std::min(times.size(), kMostProfiles));
  const MachineLimits limits = measure_limits(context);
  if (!arguments.trace.empty()) write_trace(arguments.trace, model.profile(inputs), limits);

  if (json) {
    Json table = Json::array();
    for (const LayerProfile& layer : layers) table.push_back(to_json(layer, limits));
    return print(to_text(
        {{"isa", context.isa()},
         {"threads", context.threads()},
         {"device", model.device().name()},
         {"precision", to_string(model.precision())},
         {"runs", times.size()},
         {"median_ms", percentile(times, 50)},
         {"min_ms", percentile(times, 0)},
         {"p90_ms", percentile(times, 90)},
         {"load_ms", load},
         {"first_run_ms", first},
         {"limits",
          {{"gflops", limits.gflops}, {"gigabytes_per_second", limits.gigabytes_per_second}}},
         {"layers", table}}));
  }
  print_layers(layers, limits);
  print("");
  for (const auto& [name, view] : inputs) {
    print("Input    " + std::string(name) + ": " + to_string(view.info()));
  }
  print("Machine  " + describe(context) + ", " + std::string(to_string(model.precision())) +
        formatted("; limits %.0f GFLOP/s (FMA) and %.0f GB/s (copy)", limits.gflops,
                  limits.gigabytes_per_second));
  if (const Device& device = model.device(); !device.is_cpu())
    print("Device   " + device.name() + ", " + device.description());
  print(formatted("Start    loaded in %.1f ms, first run %.1f ms", load, first));
  print(formatted("Latency  median %.3f ms, fastest %.3f ms, 90%% within %.3f ms, over %s",
                  percentile(times, 50), percentile(times, 0), percentile(times, 90),
                  counted(std::ssize(times), "run").c_str()));
}

}  // namespace swath::cli
