// From the files named on the command line to a model's inputs.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "commands.h"

namespace swath::cli {

/// One run's files and tensors, by the names of the model's inputs.
using Files = std::map<std::string, std::string>;
using Feeds = std::map<std::string, Tensor>;

/// Gives each NAME=VALUE to the input of that name, and the other arguments to the remaining inputs
/// in order.
Files assign_to_inputs(const Model& model, const std::vector<std::string>& arguments);

/// For a model with one input, a run for each file, those in folders included. Otherwise one run.
std::vector<Files> list_runs(const Model& model, const std::vector<std::string>& arguments);

std::vector<Named<TensorView>> views_of(const Feeds& feeds);

/// Arrays go to the model as they are. Images are prepared, and a note says how, once.
class FeedReader {
 public:
  FeedReader(Context context, Model model, ImageArguments arguments)
      : context_(std::move(context)), model_(std::move(model)), arguments_(std::move(arguments)) {}

  Feeds read(const Files& files);

 private:
  Context context_;
  Model model_;
  ImageArguments arguments_;
  std::set<std::string> explained_;
};

}  // namespace swath::cli
