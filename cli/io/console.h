// Results go to standard output, and notes to standard error. Control characters, which a file's
// text could use to drive the terminal, are shown as '?'.
#pragma once

#include <cinttypes>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "swath/context.h"

namespace swath::cli {

/// Like printf. To GCC on Windows, that name means Microsoft's old one, which lacks `%zu`.
#if defined(__clang__)
[[gnu::format(printf, 1, 2)]]
#else
[[gnu::format(gnu_printf, 1, 2)]]
#endif
std::string
formatted(const char* format, ...);

std::string joined(const std::vector<std::string>& parts, std::string_view separator = ", ");

/// Such as "1 label" or "4 labels". An empty `plural` is the noun with an s.
std::string counted(int64_t count, const std::string& noun, const std::string& plural = "");

/// Such as "avx2, 4 threads".
std::string describe(const Context& context);

void print(std::string_view line);
void note(std::string_view line);

/// Shows `line` until the next thing is printed, if standard error is a terminal.
void show_progress(std::string_view line);

/// `alignment` has an 'l' or an 'r' for each column.
void print_table(std::string_view alignment, const std::vector<std::vector<std::string>>& rows);

}  // namespace swath::cli
