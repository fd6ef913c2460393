// swath run
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>
#include <utility>

#include "commands.h"
#include "feeds.h"
#include "io/file.h"
#include "io/numbers.h"
#include "io/stopwatch.h"
#include "json.h"
#include "kept_files.h"
#include "labels.h"
#include "output_files.h"
#include "scores.h"

namespace swath::cli {
namespace {

constexpr int64_t kDefaultTop = 5;
// A longer output is summarised, not listed.
constexpr int64_t kMostValuesShown = 8;

std::string find_labels(const RunArguments& arguments) {
  if (!arguments.labels.empty()) return arguments.labels;
  const auto beside = path_of(arguments.model.path).replace_extension(".labels.txt");
  return arguments.tensors.empty() && std::filesystem::exists(beside) ? name_of(beside) : "";
}

std::string title_of(const Files& run) {
  std::vector<std::string> paths;
  for (const auto& [name, path] : run) paths.push_back(path);
  return joined(paths);
}

std::string summary_of(const TensorView& tensor) {
  std::vector<double> numbers = numbers_in(tensor);
  if (tensor.elements() <= kMostValuesShown) {
    std::vector<std::string> shown;
    for (const double x : numbers)
      shown.push_back(formatted("%.*g", is_real(tensor.dtype()) ? 6 : 20, x));
    return joined(shown);
  }
  const size_t nans = std::erase_if(numbers, [](double x) { return std::isnan(x); });
  if (numbers.empty()) return "all NaN";
  const auto [lowest, highest] = std::minmax_element(numbers.begin(), numbers.end());
  return formatted("from %g to %g, mean %g", *lowest, *highest,
                   std::accumulate(numbers.begin(), numbers.end(), 0.0) / numbers.size()) +
         (nans > 0 ? formatted(", and %zu NaN", nans) : "");
}

// What one run gave.
struct Report {
  struct Output {
    std::string name;
    Tensor tensor;
    std::string file;
  };

  std::string input;
  std::vector<Output> outputs;
  /// For each item of the batch. Empty unless the first output holds scores.
  std::vector<std::vector<Ranked>> top;
};

void print_json(const Report& report, const std::vector<std::string>& labels) {
  Json items = Json::array();
  for (const std::vector<Ranked>& item : report.top) {
    Json& list = items.emplace_back(Json::array());
    for (const auto [index, score] : item) {
      list.push_back({{"index", index},
                      {"score", score},
                      {"label", labels.empty() ? Json() : Json(labels[index])}});
    }
  }
  Json line{{"input", report.input}};
  if (items.size() == 1) line["top"] = items[0];
  if (items.size() > 1) line["top_of_each"] = items;
  for (const auto& [name, tensor, file] : report.outputs) {
    line["outputs"].push_back({{"name", name},
                               {"dtype", to_string(tensor.dtype())},
                               {"shape", sizes_of(tensor.shape())},
                               {"file", file.empty() ? Json() : Json(file)}});
  }
  print(to_text(line));
}

void print_text(const Report& report, const std::vector<std::string>& labels) {
  if (!report.input.empty()) print(report.input);
  for (size_t item = 0; item < report.top.size(); ++item) {
    if (report.top.size() > 1) print(formatted(" item %zu", item));
    std::vector<std::vector<std::string>> rows;
    for (const auto [index, score] : report.top[item]) {
      rows.push_back({formatted("%.4f", score), "#" + std::to_string(index),
                      labels.empty() ? "" : labels[index]});
    }
    print_table("rrl", rows);
  }
  for (const Report::Output& output : report.outputs) {
    if (&output == &report.outputs[0] && !report.top.empty() && output.file.empty()) continue;
    print("  " + output.name + ": " + to_string(output.tensor.info()) + "  " +
          (output.file.empty() ? summary_of(output.tensor) : "written to " + output.file));
  }
}

class Runner {
 public:
  Runner(const Context& context, const Model& model, const RunArguments& arguments,
         const std::vector<Files>& runs)
      : model_(model),
        arguments_(arguments),
        reader_(context, model, arguments.image),
        names_(arguments.tensors) {
    if (names_.empty()) {
      for (const ValueInfo& output : model.outputs()) names_.push_back(output.name);
    }
    const std::string labels = find_labels(arguments);
    if (!labels.empty()) label_file_.emplace(labels);
    if (!arguments.output.empty()) {
      KeptFiles kept;
      kept.add_model(arguments.model.path);
      kept.add(labels);
      files_.emplace(arguments, runs, names_.size(), std::move(kept));
    }
  }

  Report run(const Files& files) {
    const Feeds feeds = reader_.read(files);
    const Stopwatch watch;
    const Model::Outputs outputs = model_.run(views_of(feeds), arguments_.tensors);
    milliseconds_ += watch.milliseconds();

    Report report{title_of(files)};
    if (!names_.empty()) report.top = rank(outputs.at(names_[0]), report.input);
    for (const std::string& name : names_) {
      const Tensor& tensor = outputs.at(name);
      report.outputs.push_back({name, tensor, files_ ? files_->save(files, name, tensor) : ""});
    }
    return report;
  }

  const std::vector<std::string>& labels() const { return labels_; }
  /// Spent in the model, so far.
  double milliseconds() const { return milliseconds_; }

 private:
  std::vector<std::vector<Ranked>> rank(const TensorView& scores, const std::string& input) {
    const int64_t classes = count_classes(scores.info());
    const bool asked = arguments_.top || arguments_.softmax || !arguments_.labels.empty();
    if (asked && classes == 0) {
      throw Error(names_[0] + " is " + to_string(scores.info()) + ", not a score for each class");
    }
    // Unasked, only a batch of one: a matrix may be anything.
    const bool plain = classes > 1 && classes == scores.elements() && is_real(scores.dtype());
    if (!asked && !plain) return {};
    if (label_file_ && std::ssize(labels_) != classes) labels_ = label_file_->labels_for(classes);
    if (const std::string warning = warning_about(scores, arguments_.softmax); !warning.empty()) {
      note((input.empty() ? names_[0] : input) + ": " + warning);
    }
    return top_classes(scores, arguments_.top.value_or(kDefaultTop), arguments_.softmax);
  }

  const Model& model_;
  const RunArguments& arguments_;
  FeedReader reader_;
  std::vector<std::string> names_;
  std::optional<LabelFile> label_file_;
  std::vector<std::string> labels_;
  std::optional<OutputFiles> files_;
  double milliseconds_ = 0;
};

}  // namespace

Model load_model(const Context& context, const ModelArguments& arguments) {
  Model model = Model::load(context, arguments.path, arguments.with_device());
  if (model.precision() != arguments.options.precision) {
    note(std::string(to_string(arguments.options.precision)) + " is not available on " +
         (model.device().is_cpu() ? context.isa() : model.device().name()) +
         ", so the model runs in " + std::string(to_string(model.precision())));
  }
  return model;
}

void run_command(const Context& context, const RunArguments& arguments, bool json) {
  const Stopwatch loading;
  const Model model = load_model(context, arguments.model);
  const double load_milliseconds = loading.milliseconds();
  const std::vector<Files> runs = list_runs(model, arguments.inputs);
  Runner runner(context, model, arguments, runs);

  size_t failures = 0;
  for (size_t done = 0; done < runs.size(); ++done) {
    if (runs.size() > 1) show_progress(formatted("%zu of %zu", done + 1, runs.size()));
    Report report;
    try {
      report = runner.run(runs[done]);
    } catch (const Error& error) {
      if (runs.size() == 1) throw;
      const std::string reason = error.what();
      const std::string prefix = title_of(runs[done]) + ": ";
      note("swath: " + (reason.starts_with(prefix) ? reason : prefix + reason));
      ++failures;
      continue;
    }
    (json ? print_json : print_text)(report, runner.labels());
  }
  if (failures > 0) throw Error(formatted("%zu of %zu files failed", failures, runs.size()));
  note(formatted("loaded in %.1f ms, ran in %.1f ms%s (%s)", load_milliseconds,
                 runner.milliseconds() / runs.size(), runs.size() > 1 ? " a file" : "",
                 describe(context).c_str()));
}

}  // namespace swath::cli
