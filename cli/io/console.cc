#include "io/console.h"

#include <algorithm>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "io/system.h"

namespace swath::cli {
namespace {

bool write_line(std::FILE* stream, std::string_view line) {
  show_progress("");
  std::string text(line);
  std::replace_if(
      text.begin(), text.end(), [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; },
      '?');
  return write_text(stream, text + "\n");
}

// In UTF-8 characters.
size_t width_of(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xc0) != 0x80; });
}

}  // namespace

std::string formatted(const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  std::string text(std::vsnprintf(nullptr, 0, format, arguments), ' ');
  va_end(arguments);
  va_start(arguments, format);
  std::vsnprintf(text.data(), text.size() + 1, format, arguments);
  va_end(arguments);
  return text;
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) text.append(&part == &parts[0] ? "" : separator) += part;
  return text;
}

std::string counted(int64_t count, const std::string& noun, const std::string& plural) {
  return std::to_string(count) + " " + (count == 1 ? noun : plural.empty() ? noun + "s" : plural);
}

std::string describe(const Context& context) {
  return context.isa() + ", " + counted(context.threads(), "thread");
}

void print(std::string_view line) {
  if (write_line(stdout, line)) return;
  throw Error(std::string("cannot write to standard output: ") + std::strerror(errno));
}

void note(std::string_view line) { write_line(stderr, line); }

void show_progress(std::string_view line) {
  static bool showing = false;
  if ((!showing && line.empty()) || !is_terminal(stderr)) return;
  write_text(stderr, "\r\033[K" + std::string(line));
  showing = !line.empty();
}

void print_table(std::string_view alignment, const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string gap(widths[i] - width_of(row[i]), ' ');
      line += "  " + (alignment[i] == 'r' ? gap + row[i] : row[i] + gap);
    }
    print(line.erase(line.find_last_not_of(' ') + 1));
  }
}

}  // namespace swath::cli
