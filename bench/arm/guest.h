// What the programs that run under QEMU share. Each reads jobs from its input, one to a line, which
// start with the folder of their operands. cases.py writes both.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>

namespace guest {

// The plugin prints a count at each of these calls.
template <class Work>
void count(const Work& work) {
  getppid();
  work();
  getppid();
}

inline void read(const std::string& path, void* to, size_t bytes) {
  if (!std::ifstream(path).read(static_cast<char*>(to), static_cast<std::streamsize>(bytes))) {
    throw std::runtime_error("cannot read " + path);
  }
}

inline void write(const std::string& path, const void* from, size_t bytes) {
  std::ofstream(path).write(static_cast<const char*>(from), static_cast<std::streamsize>(bytes));
}

// Calls `run(folder, kind, the rest of the line)`, and returns the program's status.
template <class Run>
int for_each_job(const Run& run) {
  try {
    for (std::string line; std::getline(std::cin, line);) {
      std::istringstream job(line);
      std::string folder, kind;
      job >> folder >> kind;
      run(folder + "/", kind, job);
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  return 0;
}

}  // namespace guest
