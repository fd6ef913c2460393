// swath inspect
#include "commands.h"
#include "json.h"

namespace swath::cli {
namespace {

// A dimension is its size, or else its name, or else null.
Json to_json(const std::vector<ValueInfo>& values) {
  Json list = Json::array();
  for (const ValueInfo& value : values) {
    Json shape;
    if (value.shape) {
      shape = Json::array();
      for (const auto& [size, name] : *value.shape) {
        shape.push_back(size >= 0 ? Json(size) : name.empty() ? Json() : Json(name));
      }
    }
    list.push_back({{"name", value.name},
                    {"dtype", value.dtype ? Json(to_string(*value.dtype)) : Json()},
                    {"shape", shape}});
  }
  return list;
}

Json to_json(const std::vector<StepPlace>& steps) {
  Json list = Json::array();
  for (const auto& [name, op, device, why_on_cpu] : steps) {
    list.push_back({{"name", name}, {"op", op}, {"device", device}, {"why_on_cpu", why_on_cpu}});
  }
  return list;
}

void print_steps(const std::vector<StepPlace>& steps) {
  print("Steps");
  std::vector<std::vector<std::string>> rows;
  for (const auto& [name, op, device, why_on_cpu] : steps)
    rows.push_back({device, op, name, why_on_cpu});
  print_table("llll", rows);
}

void print_values(std::string_view title, const std::vector<ValueInfo>& values) {
  print(title);
  for (const ValueInfo& value : values) print("  " + to_string(value));
}

}  // namespace

void inspect_command(const ModelArguments& arguments, bool json) {
  const ModelSummary model = inspect(arguments.path, arguments.with_device());
  if (json) {
    return print(to_text({{"producer", model.producer},
                          {"opset", model.opset},
                          {"weight_bytes", model.weight_bytes},
                          {"inputs", to_json(model.inputs)},
                          {"outputs", to_json(model.outputs)},
                          {"operators", model.operators},
                          {"problems", model.problems},
                          {"float_fallbacks", model.float_fallbacks},
                          {"steps", to_json(model.steps)}}));
  }
  print(formatted("Opset %d, %.2f MB of weights", model.opset, 1e-6 * model.weight_bytes) +
        (model.producer.empty() ? "" : ", from " + model.producer));
  print_values("Inputs", model.inputs);
  print_values("Outputs", model.outputs);
  print("Operators");
  std::vector<std::vector<std::string>> rows;
  for (const auto& [op, count] : model.operators) rows.push_back({std::to_string(count), op});
  print_table("rl", rows);
  if (!model.steps.empty()) print_steps(model.steps);
  if (!model.float_fallbacks.empty()) print("Falls back to float");
  for (const std::string& fallback : model.float_fallbacks) print("  " + fallback);
  print(model.problems.empty() ? "Swath has all that this model needs." : "Cannot run");
  for (const std::string& problem : model.problems) print("  " + problem);
}

}  // namespace swath::cli
