#include "labels.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string_view>

#include "io/file.h"

namespace swath::cli {
namespace {

using Json = nlohmann::json;

constexpr size_t kMostBytes = 64 << 20;

std::string read_text(std::FILE* file) {
  std::string text;
  char block[1 << 16];
  while (const size_t count = std::fread(block, 1, sizeof block, file)) {
    if (text.append(block, count).size() > kMostBytes) throw Error("it is over 64 MiB");
  }
  try {
    (void)Json(text).dump();  // checks the encoding
    if (text.find('\0') == std::string::npos) return text;
  } catch (const Json::type_error&) {
  }
  throw Error("it is not UTF-8 text; save it as UTF-8");
}

std::string label_in(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  line = line.substr(0, line.find_last_not_of(" \t") + 1);
  if (line.size() < 2 || line.front() != '"' || line.back() != '"') return std::string(line);
  // A spreadsheet quotes a cell that holds a comma, and doubles the quotes inside.
  std::string label;
  for (size_t at = 1; at + 1 < line.size(); ++at) {
    if (line[at] == '"' && line[++at] != '"') return std::string(line);
    label += line[at];
  }
  return label;
}

std::vector<std::string> from_lines(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::vector<std::string> labels;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    labels.push_back(label_in(line));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(1, text.size()));
  }
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  return labels;
}

std::vector<std::string> from_json(const std::string& text) {
  try {
    const auto document = Json::parse(text);
    const auto& table = document.contains("id2label") ? document["id2label"] : document;
    std::vector<std::string> labels;
    for (size_t index = 0; index < table.size(); ++index) {
      const Json& entry = table.is_array() ? table[index] : table.at(std::to_string(index));
      // Keras's ImageNet index gives each class as [synset, name].
      labels.push_back((entry.is_array() ? entry.at(1) : entry).get<std::string>());
    }
    return labels;
  } catch (const Json::exception& error) {
    throw Error(std::string("expected a list of labels, or an object of them keyed from \"0\": ") +
                error.what());
  }
}

}  // namespace

std::vector<std::string> read_labels(const std::string& path) {
  std::vector<std::string> labels;
  read_file(path, [&](std::FILE* file) {
    const std::string text = read_text(file);
    labels = extension_of(path) == ".json" ? from_json(text) : from_lines(text);
    if (labels.empty()) throw Error("it holds no labels");
  });
  return labels;
}

}  // namespace swath::cli
