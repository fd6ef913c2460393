#pragma once
#include <cstdlib>
#define TUNE(name, value)                                                                       \
  ([] {                                                                                         \
    static const long v = std::getenv("T_" name) ? std::atol(std::getenv("T_" name)) : (value); \
    return v;                                                                                   \
  }())
