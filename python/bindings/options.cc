// Python's ways of writing options.
#include "casters.h"

namespace swath::python {
namespace {

bool is_sequence(nb::handle value) {
  if (nb::isinstance<nb::str>(value) || PySequence_Check(value.ptr()) == 0) return false;
  const bool sized = PySequence_Size(value.ptr()) >= 0;  // a NumPy array with no axes is not
  PyErr_Clear();
  return sized;
}

int64_t whole_number(nb::handle value) {
  const nb::object index = nb::steal(PyNumber_Index(value.ptr()));
  PyErr_Clear();
  int64_t number = 0;
  if (!index.is_valid() || !nb::try_cast(index, number)) {
    refuse_argument("a size, step or axis must be a whole number of at most 64 bits", value);
  }
  return number;
}

}  // namespace

void refuse_argument(const char* wanted, nb::handle value) {
  const nb::object shown = call_python("reprlib", "repr", nb::make_tuple(value));
  throw Error(std::string(wanted) + ", not " + nb::cast<std::string>(shown));
}

std::string_view option_text(std::string_view subject, nb::handle value) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
  if (text != nullptr) return {text, static_cast<size_t>(size)};
  PyErr_Clear();
  refuse_argument((std::string(subject) + " must be a name").c_str(), value);
}

Dims Conversion<Dims>::from(nb::handle value, ArrayBuffer&) {
  if (!is_sequence(value)) return {whole_number(value)};
  Dims dims;
  for (const nb::handle item : value) dims.push_back(whole_number(item));
  return dims;
}

PerAxis Conversion<PerAxis>::from(nb::handle value, ArrayBuffer&) { return convert<Dims>(value); }

Padding Conversion<Padding>::from(nb::handle value, ArrayBuffer&) {
  if (nb::isinstance<nb::str>(value)) return convert<PaddingMode>(value);
  if (!is_sequence(value)) return whole_number(value);
  Padding padding;
  padding.before = padding.after = Dims();
  for (const nb::handle axis : value) {
    const Dims sides = convert<Dims>(axis);
    if (sides.rank() != 1 && sides.rank() != 2) {
      refuse_argument("padding must have a number or a (before, after) pair for each axis", value);
    }
    padding.before.values.push_back(sides[0]);
    padding.after.values.push_back(sides.back());
  }
  return padding;
}

Activation Conversion<Activation>::from(nb::handle value, ArrayBuffer&) {
  if (value.is_none()) return {};
  if (!is_sequence(value)) return convert<ActivationKind>(value);
  std::optional<float> parameters[2];
  const size_t count = nb::len(value);
  bool valid = count >= 1 && count <= 3;
  for (size_t i = 1; i < count && valid; ++i) valid = nb::try_cast(value[i], parameters[i - 1]);
  if (!valid)
    refuse_argument("activation must be a name, (name, alpha) or (name, alpha, beta)", value);
  return {convert<ActivationKind>(value[0]), parameters[0], parameters[1]};
}

Size Conversion<Size>::from(nb::handle value, ArrayBuffer&) {
  if (!is_sequence(value) || nb::len(value) != 2) {
    refuse_argument("a size must be (height, width)", value);
  }
  return {whole_number(value[0]), whole_number(value[1])};
}

PerChannel Conversion<PerChannel>::from(nb::handle value, ArrayBuffer&) {
  PerChannel fill;
  const auto append = [&](nb::handle item) {
    return nb::try_cast(item, fill.values.emplace_back());
  };
  bool valid = is_sequence(value) ? nb::len(value) > 0 : append(value);
  if (is_sequence(value)) {
    for (const nb::handle item : value) valid = valid && append(item);
  }
  if (!valid) refuse_argument("a pixel value must be a number, or one for each channel", value);
  return fill;
}

ContextArgument Conversion<ContextArgument>::from(nb::handle value, ArrayBuffer&) {
  if (value.is_none()) {
    // Never destroyed: a daemon thread may still be computing on it while the process exits.
    static const Context* const kept = new Context(default_context());
    return {kept};
  }
  if (!nb::isinstance<Context>(value)) refuse_argument("context must be a swath.Context", value);
  return {nb::cast<const Context*>(value)};
}

}  // namespace swath::python
