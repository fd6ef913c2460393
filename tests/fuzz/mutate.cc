#include "fuzz/mutate.h"

#include <bit>
#include <cstring>
#include <protozero/buffer_string.hpp>
#include <protozero/pbf_reader.hpp>
#include <vector>

#include "fuzz/draw.h"

namespace swath::fuzz {
namespace {

using protozero::pbf_wire_type;

int64_t interesting(std::mt19937_64& random) {
  const auto choice = static_cast<char>(random());
  return random() % 2 == 0 ? static_cast<int64_t>(random() % 12) - 3 : Draw({&choice, 1}).extreme();
}

struct Field {
  uint32_t key;
  pbf_wire_type type;
  uint64_t number = 0;
  std::string bytes{};
};

// Empty unless `message` is one. A name or a tensor's data sometimes passes for a message.
std::vector<Field> fields_of(const std::string& message) try {
  std::vector<Field> fields;
  for (protozero::pbf_reader reader(message); reader.next();) {
    Field& field = fields.emplace_back(Field{reader.tag_and_type(), reader.wire_type()});
    if (field.type == pbf_wire_type::varint) field.number = reader.get_uint64();
    if (field.type == pbf_wire_type::fixed32) field.number = reader.get_fixed32();
    if (field.type == pbf_wire_type::fixed64) field.number = reader.get_fixed64();
    if (field.type == pbf_wire_type::length_delimited) field.bytes = reader.get_bytes();
  }
  return fields;
} catch (const protozero::exception&) {
  return {};
}

std::string message_of(const std::vector<Field>& fields) {
  std::string message;
  for (const Field& field : fields) {
    protozero::add_varint_to_buffer(&message, field.key);
    if (field.type == pbf_wire_type::varint) {
      protozero::add_varint_to_buffer(&message, field.number);
    } else if (field.type == pbf_wire_type::length_delimited) {
      protozero::add_varint_to_buffer(&message, field.bytes.size());
      message += field.bytes;
    } else {
      message.append(reinterpret_cast<const char*>(&field.number),
                     field.type == pbf_wire_type::fixed32 ? 4 : 8);
    }
  }
  return message;
}

// Keeps the length, so that a tensor's data still fits its shape.
void overwrite_element(std::string& data, std::mt19937_64& random) {
  const size_t size = data.size() % 8 == 0 && random() % 4 != 0 ? 8 : 4;
  int64_t bits = interesting(random);
  if (const auto real = static_cast<float>(bits); size == 4 && random() % 2 == 0) {
    std::memcpy(&bits, &real, sizeof real);
  }
  std::memcpy(&data[random() % (data.size() / size) * size], &bits, size);
}

// Long fields hold more to change, but a tensor's data should not crowd out the rest.
size_t choose(const std::vector<Field>& fields, std::mt19937_64& random) {
  size_t chosen = 0;
  size_t total = 0;
  for (size_t i = 0; i < fields.size(); ++i) {
    const bool is_message = !fields_of(fields[i].bytes).empty();
    const size_t weight = fields[i].bytes.empty() ? 6
                          : is_message            ? std::min<size_t>(fields[i].bytes.size(), 200)
                                                  : 3;
    total += weight;
    if (random() % total < weight) chosen = i;
  }
  return chosen;
}

}  // namespace

void mutate_bytes(std::string& bytes, std::mt19937_64& random) {
  const size_t at = random() % (bytes.size() + 1);
  switch (random() % 4) {
    case 0:
      bytes.replace(at, 1, 1, static_cast<char>(random()));
      break;
    case 1:
      bytes.replace(at, 1, 1, static_cast<char>('0' + random() % 10));
      break;
    case 2:
      bytes.insert(at, std::to_string(interesting(random)));
      break;
    default:
      bytes.erase(at, 1 + random() % 4);
  }
}

void mutate_message(std::string& message, std::mt19937_64& random) {
  std::vector<Field> fields = fields_of(message);
  if (fields.empty()) {
    const bool is_data = !message.empty() && message.size() % 4 == 0;
    return is_data ? overwrite_element(message, random) : mutate_bytes(message, random);
  }
  const auto field = fields.begin() + static_cast<ptrdiff_t>(choose(fields, random));
  const uint64_t action = random() % 32;
  if (action == 0) {
    fields.erase(field);
  } else if (action == 1) {
    fields.insert(field, Field(*field));
  } else if (action == 2) {
    std::swap(*field, fields[random() % fields.size()]);
  } else if (field->type == pbf_wire_type::length_delimited) {
    mutate_message(field->bytes, random);
  } else if (field->type == pbf_wire_type::fixed32 && action % 2 == 0) {
    field->number = std::bit_cast<uint32_t>(static_cast<float>(interesting(random)));
  } else {
    field->number = interesting(random);
  }
  message = message_of(fields);
}

}  // namespace swath::fuzz
