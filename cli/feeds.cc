#include "feeds.h"

#include <algorithm>
#include <filesystem>

#include "image_input.h"
#include "io/console.h"
#include "io/file.h"

namespace swath::cli {
namespace {

namespace fs = std::filesystem;

std::string describe_inputs(const Model& model) {
  std::vector<std::string> inputs;
  for (const ValueInfo& input : model.inputs()) inputs.push_back(to_string(input));
  return "the model takes " + (inputs.empty() ? "no input" : joined(inputs, "; "));
}

std::vector<std::string> files_in(const std::string& folder) {
  std::vector<std::string> files;
  int64_t others = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_of(folder))) {
    // Hidden files include the "._photo.jpg" that macOS leaves beside each photo.
    if (name_of(entry.path().filename()).starts_with('.')) continue;
    if (has_tensor_extension(name_of(entry.path())) && !entry.is_directory()) {
      files.push_back(name_of(entry.path()));
    } else {
      ++others;
    }
  }
  if (files.empty()) throw Error(folder + " holds no .jpg, .png or .npy file");
  if (others > 0) {
    note(folder + ": passing over " +
         counted(others, "that is not a .jpg, .png or .npy file",
                 "that are not .jpg, .png or .npy files"));
  }
  std::sort(files.begin(), files.end());
  return files;
}

}  // namespace

Files assign_to_inputs(const Model& model, const std::vector<std::string>& arguments) {
  const std::vector<ValueInfo>& inputs = model.inputs();
  Files files;
  std::vector<std::string> unnamed;
  for (const std::string& argument : arguments) {
    const auto named = std::find_if(inputs.begin(), inputs.end(), [&](const ValueInfo& input) {
      return argument.starts_with(input.name + "=");
    });
    if (named == inputs.end()) {
      unnamed.push_back(argument);
    } else if (!files.emplace(named->name, argument.substr(named->name.size() + 1)).second) {
      throw Error("the input '" + named->name + "' is given twice");
    }
  }
  auto next = unnamed.begin();
  for (const ValueInfo& input : inputs) {
    if (next != unnamed.end() && !files.contains(input.name)) files[input.name] = *next++;
  }
  if (next != unnamed.end()) throw Error(*next + " is one too many: " + describe_inputs(model));
  return files;
}

std::vector<Files> list_runs(const Model& model, const std::vector<std::string>& arguments) {
  if (model.inputs().size() != 1 || arguments.empty()) {
    const Files files = assign_to_inputs(model, arguments);
    if (files.size() == model.inputs().size()) return {files};
    throw Error("give a file for each input: " + describe_inputs(model));
  }
  std::vector<Files> runs;
  for (const std::string& argument : arguments) {
    const auto [name, path] = *assign_to_inputs(model, {argument}).begin();
    std::error_code unreadable;  // reported when its turn comes
    for (const auto& file :
         fs::is_directory(path_of(path), unreadable) ? files_in(path) : std::vector{path}) {
      runs.push_back({{name, file}});
    }
  }
  return runs;
}

std::vector<Named<TensorView>> views_of(const Feeds& feeds) {
  std::vector<Named<TensorView>> views;
  for (const auto& [name, tensor] : feeds) views.push_back({name, tensor});
  return views;
}

Feeds FeedReader::read(const Files& files) {
  Feeds feeds;
  for (const ValueInfo& input : model_.inputs()) {
    if (!files.contains(input.name)) continue;
    const ImageInput image_input(input, arguments_);
    const TensorFile file = read_tensor(files.at(input.name), image_input.decoding());
    if (!file.is_image) {
      feeds[input.name] = file.tensor;
      continue;
    }
    feeds[input.name] = image_input.prepare(context_, file.tensor);
    if (explained_.insert(input.name).second) note(image_input.describe());
  }
  return feeds;
}

}  // namespace swath::cli
