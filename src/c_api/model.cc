// Models, their sessions, and the results of both.
#include "swath/model.h"

#include <utility>

#include "c_api/boundary.h"
#include "os/per_thread.h"

namespace swath::c_api {
namespace {

swath_value_info c_value_of(const ValueInfo& value) {
  swath_value_info c_value{.name = value.name.c_str(),
                           .info = {SWATH_UNKNOWN, SWATH_UNKNOWN, {}},
                           .is_sequence = value.is_sequence,
                           .is_optional = value.is_optional};
  std::ranges::fill(c_value.axis_names, "");
  if (value.dtype) c_value.info.dtype = static_cast<swath_dtype>(*value.dtype);
  if (!value.shape || value.shape->size() > SWATH_MAX_RANK) return c_value;
  c_value.info.rank = static_cast<int32_t>(value.shape->size());
  for (int axis = 0; axis < c_value.info.rank; ++axis) {
    c_value.info.shape[axis] = std::max<int64_t>((*value.shape)[axis].size, SWATH_UNKNOWN);
    c_value.axis_names[axis] = (*value.shape)[axis].name.c_str();
  }
  return c_value;
}

// These two point into the model or the session.
std::vector<swath_value_info> c_values_of(const std::vector<ValueInfo>& values) {
  std::vector<swath_value_info> c_values(values.size());
  std::ranges::transform(values, c_values.begin(), c_value_of);
  return c_values;
}

std::vector<swath_text_pair> c_pairs_of(const std::map<std::string, std::string>& entries) {
  std::vector<swath_text_pair> pairs;
  for (const auto& [key, value] : entries) pairs.push_back({key.c_str(), value.c_str()});
  return pairs;
}

// A run's inputs or outputs. The vector is kept for the thread's next run, which then allocates
// nothing. It is taken rather than shared, since a callback may start a run inside this one.
template <class View>
class ViewList {
 public:
  template <class CNamed>
  ViewList(const CNamed* named, size_t count, const char* argument) : views_(std::move(spare())) {
    views_.clear();
    for (const CNamed& each : array_of(named, count, argument)) {
      const Argument element(argument, views_.size());
      if (each.name == nullptr) element.refuse("has a name that is null");
      views_.push_back({each.name, view_of(each.view, element)});
    }
  }
  ~ViewList() { spare() = std::move(views_); }

  const std::vector<Named<View>>& views() const { return views_; }

 private:
  static std::vector<Named<View>>& spare() { return os::per_thread<std::vector<Named<View>>>(); }

  std::vector<Named<View>> views_;
};

// Calls `run` with the C++ form of the options. An error that follows from the callback's answer
// becomes `Cancelled`.
template <class Run>
auto with_run_options(const swath_run_options* given, const Run& run) {
  const swath_run_options c_options = read_options(given);
  bool cancelled = false;
  RunOptions options;
  if (c_options.cancelled != nullptr) {
    options.cancelled = [&] {
      return cancelled = c_options.cancelled(c_options.cancelled_data) != 0;
    };
  }
  try {
    return run(options);
  } catch (const Error&) {
    if (cancelled) throw Cancelled();
    throw;
  }
}

template <class Runner>
void run_into(Runner& runner, const ViewList<TensorView>& inputs,
              const ViewList<MutableView>& outputs, const swath_run_options* given) {
  with_run_options(given, [&](const RunOptions& options) {
    runner.run(inputs.views(), NamedViews<MutableView>(outputs.views()), options);
  });
}

std::vector<std::string> names_in(const std::vector<ValueInfo>& values) {
  std::vector<std::string> names(values.size());
  std::ranges::transform(values, names.begin(), &ValueInfo::name);
  return names;
}

std::vector<swath_named_view> c_views_of(const Model::Outputs& tensors,
                                         const std::vector<std::string>& names) {
  std::vector<swath_named_view> views;
  for (const std::string& name : names) {
    const Tensor& tensor = tensors.at(name);
    views.push_back({name.c_str(), {tensor.data(), c_info_of(tensor.info()), nullptr}});
  }
  return views;
}

ModelOptions options_of(const swath_model_options& given) {
  ModelOptions options{
      .precision = enum_of<Precision>(given.precision, SWATH_PRECISION_F16, "options.precision"),
      .low_memory = given.low_memory != 0};
  set_unless_zero(options.limits.nesting, given.max_nesting);
  set_unless_zero(options.limits.tensor_bytes, given.max_tensor_bytes);
  set_unless_zero(options.limits.loop_trips, given.max_loop_trips);
  set_unless_zero(options.limits.nodes, given.max_nodes);
  set_unless_zero(options.limits.run_bytes, given.max_run_bytes);
  set_unless_zero(options.limits.run_seconds, given.max_run_seconds);
  const DeviceOptions device{given.cache_folder != nullptr ? given.cache_folder : "",
                             given.tune != 0};
  if (given.device != nullptr) options.device = Device(given.device, device);
  return options;
}

SessionOptions options_of(const swath_session_options& given) {
  SessionOptions options;
  set_unless_zero(options.max_context, given.max_context);
  if (given.carry != nullptr) options.carry.emplace();
  for (const swath_text_pair& pair : array_of(given.carry, given.carry_count, "options.carry")) {
    const Argument element("options.carry", options.carry->size());
    if (pair.key == nullptr || pair.value == nullptr) element.refuse("has a name that is null");
    if (!options.carry->emplace(pair.key, pair.value).second) {
      element.refuse("repeats the output '" + std::string(pair.key) + "'");
    }
  }
  return options;
}

}  // namespace
}  // namespace swath::c_api

using namespace swath::c_api;

// NOLINTBEGIN(readability-identifier-naming)
struct swath_model {
  swath::Model model;
  std::vector<swath_value_info> inputs = c_values_of(model.inputs());
  std::vector<swath_value_info> outputs = c_values_of(model.outputs());
  std::vector<swath_text_pair> metadata = c_pairs_of(model.metadata());
};

struct swath_session {
  swath::Session session;
  std::vector<swath_value_info> inputs = c_values_of(session.inputs());
  std::vector<swath_value_info> outputs = c_values_of(session.outputs());
};

struct swath_results {
  swath::Model::Outputs tensors;
  std::vector<std::string> names;
  std::vector<swath_named_view> views = c_views_of(tensors, names);
};
// NOLINTEND(readability-identifier-naming)

swath_status swath_model_load(const swath_context* context, const char* path,
                              const swath_model_options* options, swath_model** model) {
  return create(__func__, model, "model", [&] {
    return swath_model{swath::Model::load(required(context, "context").context,
                                          std::string(&required(path, "path")),
                                          options_of(read_options(options)))};
  });
}

swath_status swath_model_load_bytes(const swath_context* context, const void* bytes, size_t size,
                                    const swath_model_options* options, swath_model** model) {
  return create(__func__, model, "model", [&] {
    const auto file = array_of(static_cast<const std::byte*>(bytes), size, "bytes");
    return swath_model{swath::Model::load(required(context, "context").context, file,
                                          options_of(read_options(options)))};
  });
}

void swath_model_destroy(swath_model* model) { delete model; }

swath_status swath_model_inputs(const swath_model* model, const swath_value_info** inputs,
                                size_t* count) {
  return guarded(__func__, [&] { lend(required(model, "model").inputs, inputs, count, "inputs"); });
}

swath_status swath_model_outputs(const swath_model* model, const swath_value_info** outputs,
                                 size_t* count) {
  return guarded(__func__,
                 [&] { lend(required(model, "model").outputs, outputs, count, "outputs"); });
}

swath_status swath_model_metadata(const swath_model* model, const swath_text_pair** entries,
                                  size_t* count) {
  return guarded(__func__,
                 [&] { lend(required(model, "model").metadata, entries, count, "entries"); });
}

swath_status swath_model_precision(const swath_model* model, swath_precision* precision) {
  return guarded(__func__, [&] {
    required(precision, "precision") =
        static_cast<swath_precision>(required(model, "model").model.precision());
  });
}

swath_status swath_model_run(const swath_model* model, const swath_named_view* inputs,
                             size_t input_count, const swath_named_mutable_view* outputs,
                             size_t output_count, const swath_run_options* options) {
  return guarded(__func__, [&] {
    run_into(required(model, "model").model, {inputs, input_count, "inputs"},
             {outputs, output_count, "outputs"}, options);
  });
}

swath_status swath_model_evaluate(const swath_model* model, const swath_named_view* inputs,
                                  size_t input_count, const char* const* names, size_t name_count,
                                  const swath_run_options* options, swath_results** results) {
  return create(__func__, results, "results", [&] {
    const swath::Model& network = required(model, "model").model;
    const ViewList<swath::TensorView> feeds(inputs, input_count, "inputs");
    std::vector<std::string> wanted;
    for (const char* name : array_of(names, name_count, "names")) {
      wanted.emplace_back(&required(name, {"names", wanted.size()}));
    }
    if (wanted.empty()) wanted = names_in(network.outputs());
    const auto run = [&](const swath::RunOptions& checked) {
      return network.run(feeds.views(), wanted, checked);
    };
    return swath_results{with_run_options(options, run), wanted};
  });
}

swath_status swath_results_tensors(const swath_results* results, const swath_named_view** tensors,
                                   size_t* count) {
  return guarded(__func__,
                 [&] { lend(required(results, "results").views, tensors, count, "tensors"); });
}

void swath_results_destroy(swath_results* results) { delete results; }

swath_status swath_session_create(const swath_model* model, const swath_session_options* options,
                                  swath_session** session) {
  return create(__func__, session, "session", [&] {
    return swath_session{required(model, "model").model.session(options_of(read_options(options)))};
  });
}

void swath_session_destroy(swath_session* session) { delete session; }

swath_status swath_session_inputs(const swath_session* session, const swath_value_info** inputs,
                                  size_t* count) {
  return guarded(__func__,
                 [&] { lend(required(session, "session").inputs, inputs, count, "inputs"); });
}

swath_status swath_session_outputs(const swath_session* session, const swath_value_info** outputs,
                                   size_t* count) {
  return guarded(__func__,
                 [&] { lend(required(session, "session").outputs, outputs, count, "outputs"); });
}

swath_status swath_session_length(const swath_session* session, int64_t* length) {
  return guarded(__func__, [&] {
    required(length, "length") = required(session, "session").session.length();
  });
}

swath_status swath_session_run(swath_session* session, const swath_named_view* inputs,
                               size_t input_count, const swath_named_mutable_view* outputs,
                               size_t output_count, const swath_run_options* options) {
  return guarded(__func__, [&] {
    run_into(required(session, "session").session, {inputs, input_count, "inputs"},
             {outputs, output_count, "outputs"}, options);
  });
}

swath_status swath_session_evaluate(swath_session* session, const swath_named_view* inputs,
                                    size_t input_count, const swath_run_options* options,
                                    swath_results** results) {
  return create(__func__, results, "results", [&] {
    swath::Session& running = required(session, "session").session;
    const ViewList<swath::TensorView> feeds(inputs, input_count, "inputs");
    const auto run = [&](const swath::RunOptions& checked) {
      return running.run(feeds.views(), checked);
    };
    return swath_results{with_run_options(options, run), names_in(running.outputs())};
  });
}

swath_status swath_session_reset(swath_session* session) {
  return guarded(__func__, [&] { required(session, "session").session.reset(); });
}
