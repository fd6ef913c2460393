// Small seeded changes to a file.
#pragma once

#include <random>
#include <string>

namespace swath::fuzz {

// Overwrites, inserts or removes a few bytes.
void mutate_bytes(std::string& bytes, std::mt19937_64& random);

// Changes, repeats or drops one field at any depth of a protobuf message, and mends the lengths
// around it. Changing bytes would mostly break those, and get no further than the parser.
void mutate_message(std::string& message, std::mt19937_64& random);

}  // namespace swath::fuzz
