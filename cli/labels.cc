#include "labels.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string_view>

#include "io/console.h"
#include "io/file.h"

namespace swath::cli {
namespace {

using Rows = std::vector<std::string>;

constexpr size_t kMostBytes = 64 << 20;
constexpr std::string_view kSpaces = " \t";
// Between the cells of a row.
constexpr std::string_view kDelimiters = ",;\t";

std::string read_text(std::FILE* file) {
  std::string text;
  char block[1 << 16];
  while (const size_t count = std::fread(block, 1, sizeof block, file)) {
    if (text.append(block, count).size() > kMostBytes) throw Error("it is over 64 MiB");
  }
  try {
    (void)nlohmann::json(text).dump();  // checks the encoding
    if (text.find('\0') == std::string::npos) return text;
  } catch (const nlohmann::json::type_error&) {
  }
  throw Error("it is not UTF-8 text; save it as UTF-8");
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

std::string label_in(std::string_view cell) {
  cell = trimmed(cell);
  if (cell.size() < 2 || cell.front() != '"' || cell.back() != '"') return std::string(cell);
  // A spreadsheet quotes a cell that holds a comma, and doubles the quotes inside.
  std::string label;
  for (size_t at = 1; at + 1 < cell.size(); ++at) {
    if (cell[at] == '"' && cell[++at] != '"') return std::string(cell);
    label += cell[at];
  }
  return label;
}

bool is_blank(std::string_view row) { return row.find_first_not_of(" \t,;\"") == row.npos; }

// A spreadsheet pads every row with empty cells, up to the last column that was ever used.
void drop_empty_columns(Rows& rows) {
  const auto is_padded = [](const std::string& row) {
    return row.empty() || row.back() == ',' || row.back() == ';';
  };
  if (!std::ranges::all_of(rows, is_padded)) return;
  for (std::string& row : rows) row.erase(row.find_last_not_of(",;") + 1);
}

Rows lines_of(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  Rows rows;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    rows.emplace_back(trimmed(line));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(1, text.size()));
  }
  drop_empty_columns(rows);
  while (!rows.empty() && label_in(rows.back()).empty()) rows.pop_back();
  return rows;
}

struct NumberedRow {
  int64_t number;
  std::string label;
};

// Where the number of a row's class may stand.
struct Numbering {
  std::string_view separators;
  bool number_is_first;
  /// "1 star" and "2 stars" are labels, where "1,cat" and "2,dog" are classes counted from one.
  int64_t highest_start;

  std::optional<NumberedRow> split(std::string_view row) const {
    const size_t at =
        number_is_first ? row.find_first_of(separators) : row.find_last_of(separators);
    if (at == row.npos) return std::nullopt;
    // A time or a ratio, such as "1:30".
    if (row[at] == ':' && row.find_first_of("0123456789", at) == at + 1) return std::nullopt;
    std::string digits = label_in(row.substr(0, at));
    NumberedRow result{0, label_in(row.substr(at + 1))};
    if (!number_is_first) std::swap(digits, result.label);
    if (digits.ends_with(".0")) digits.resize(digits.size() - 2);  // from a column of floats
    const char* const end = digits.data() + digits.size();
    const auto parsed = std::from_chars(digits.data(), end, result.number);
    if (parsed.ec != std::errc{} || parsed.ptr != end) return std::nullopt;
    return result;
  }
};

constexpr Numbering kNumberings[] = {
    {kDelimiters, true, 1}, {":", true, 1}, {" ", true, 0}, {kDelimiters, false, 1}};

// The labels in the order of their numbers, if each class has one numbered row. Rows above the
// first are a title or a heading.
std::optional<Rows> by_number(const Rows& rows, int64_t classes, const Numbering& numbering) {
  std::map<int64_t, std::string> labels;
  for (const std::string& row : rows) {
    if (const std::optional<NumberedRow> numbered = numbering.split(row)) {
      if (!labels.emplace(numbered->number, numbered->label).second) return std::nullopt;
    } else if (!labels.empty() && !is_blank(row) && !row.starts_with('#')) {
      return std::nullopt;
    }
  }
  if (std::ssize(labels) != classes) return std::nullopt;
  const int64_t start = labels.begin()->first;
  if (start < 0 || start > numbering.highest_start) return std::nullopt;
  if (labels.rbegin()->first != start + classes - 1) return std::nullopt;
  Rows ordered;
  for (const auto& [number, label] : labels) ordered.push_back(label);
  return ordered;
}

// With their quotes.
Rows cells_of(std::string_view row, char delimiter) {
  Rows cells(1);
  bool is_quoted = false;
  for (const char c : row) {
    is_quoted ^= c == '"';
    if (c == delimiter && !is_quoted) {
      cells.emplace_back();
    } else {
      cells.back() += c;
    }
  }
  return cells;
}

bool is_title_of_labels(const std::string& cell) {
  std::string title = label_in(cell);
  for (char& c : title) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return title.ends_with("label") || title.ends_with("name");
}

// From a table whose heading names a column such as "label" or "display_name", and that has a row
// for each class below that. They are in the order of the first column that numbers them, if any.
std::optional<Rows> by_heading(Rows rows, int64_t classes) {
  std::erase_if(rows, is_blank);
  if (std::ssize(rows) <= classes) return std::nullopt;
  const std::string& heading = rows.end()[-classes - 1];
  const size_t at = heading.find_first_of(kDelimiters);
  if (at == heading.npos) return std::nullopt;
  const Rows titles = cells_of(heading, heading[at]);
  if (std::ranges::count_if(titles, is_title_of_labels) != 1) return std::nullopt;
  const auto named = std::ranges::find_if(titles, is_title_of_labels) - titles.begin();

  Rows labels;
  std::vector<Rows> numbered_by(titles.size());
  for (auto row = rows.end() - classes; row != rows.end(); ++row) {
    const Rows cells = cells_of(*row, heading[at]);
    if (cells.size() != titles.size()) return std::nullopt;
    labels.push_back(label_in(cells[named]));
    for (size_t i = 0; i < cells.size(); ++i)
      numbered_by[i].push_back(cells[i] + "," + cells[named]);
  }
  // In many data sets "label" is the class's number.
  if (by_number(numbered_by[named], classes, kNumberings[0])) return std::nullopt;
  for (const Rows& numbered : numbered_by) {
    if (std::optional<Rows> ordered = by_number(numbered, classes, kNumberings[0])) return ordered;
  }
  return labels;
}

nlohmann::json parse_json(const std::string& text) {
  try {
    return nlohmann::json::parse(text);
  } catch (const nlohmann::json::parse_error& error) {
    if (error.byte > text.size()) throw Error("it is not valid JSON: it ends too soon");
    const auto line = 1 + std::count(text.begin(), text.begin() + error.byte - 1, '\n');
    throw Error(formatted("it is not valid JSON: the first mistake is on line %td", line));
  } catch (const nlohmann::json::out_of_range&) {
    throw Error("it holds a number that is too large");
  }
}

Rows from_json(const std::string& text) {
  const std::string expected = "expected a list of labels, or an object of them keyed from \"0\"";
  const nlohmann::json document = parse_json(text);
  const auto& table = document.contains("id2label") ? document["id2label"] : document;
  if (!table.is_structured()) throw Error(expected);
  Rows labels;
  for (size_t index = 0; index < table.size(); ++index) {
    const std::string key = std::to_string(index);
    if (table.is_object() && !table.contains(key)) {
      throw Error(expected + ", but there is no \"" + key + "\"");
    }
    const auto& entry = table.is_array() ? table[index] : table[key];
    // Keras's ImageNet index gives each class as [synset, name].
    const auto& label = entry.is_array() && entry.size() > 1 ? entry[1] : entry;
    if (!label.is_string()) throw Error(expected + ", but label " + key + " is not text");
    labels.push_back(label.get<std::string>());
  }
  return labels;
}

}  // namespace

LabelFile::LabelFile(std::string path)
    : path_(std::move(path)), is_json_(extension_of(path_) == ".json") {
  read_file(path_, [&](std::FILE* file) {
    const std::string text = read_text(file);
    rows_ = is_json_ ? from_json(text) : lines_of(text);
    if (rows_.empty()) throw Error("it holds no labels");
  });
}

Rows LabelFile::labels_for(int64_t classes) const {
  const auto require_count = [&](const Rows& labels) {
    if (std::ssize(labels) == classes) return;
    throw Error(path_ + " has " + counted(std::ssize(labels), "label") + ", but the model scores " +
                counted(classes, "class", "classes") +
                (std::ssize(labels) == classes + 1 ? "; if the first, '" + labels[0].substr(0, 80) +
                                                         "', is not a class, remove it"
                                                   : ""));
  };
  if (is_json_) {
    require_count(rows_);
    return rows_;
  }
  if (const std::optional<Rows> labels = by_heading(rows_, classes)) return *labels;
  for (const Numbering& numbering : kNumberings) {
    if (const std::optional<Rows> labels = by_number(rows_, classes, numbering)) return *labels;
  }
  // Where the count fits, a blank row is a class without a name, and "#" starts a label.
  Rows labels = rows_;
  if (std::ssize(labels) > classes) std::erase_if(labels, is_blank);
  if (std::ssize(labels) > classes) {
    std::erase_if(labels, [](const std::string& row) { return row.starts_with('#'); });
  }
  require_count(labels);
  if (std::ranges::all_of(labels,
                          [](auto& row) { return kNumberings[0].split(row).has_value(); })) {
    note(path_ + formatted(": the rows' numbers are not 0 to %" PRId64
                           ", once each, so the rows are "
                           "taken whole and in order",
                           classes - 1));
  }
  for (std::string& label : labels) label = label_in(label);
  return labels;
}

}  // namespace swath::cli
