#include "cli/data/compare.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <utility>

#include "cli/command.h"

namespace mote::cli {
namespace {

using convert::Array;
using convert::Container;
using convert::Ints;

// ONNX's test runner allows bfloat16 two units in the last place, whatever the case says.
constexpr double kLeastBFloat16Rtol = 1.0 / 64;

bool reals_agree(double found, double expected, const Tolerance& tolerance) {
  if (std::isnan(expected)) return std::isnan(found);
  if (tolerance.exact || std::isinf(expected))
    return found == expected && std::signbit(found) == std::signbit(expected);
  return std::abs(found - expected) <= tolerance.atol + tolerance.rtol * std::abs(expected);
}

template <class Integer>
bool integers_agree(Integer found, Integer expected, const Tolerance& tolerance) {
  const uint64_t distance =
      static_cast<uint64_t>(std::max(found, expected)) - static_cast<uint64_t>(std::min(found, expected));
  return static_cast<double>(distance) <= (tolerance.exact ? 0 : tolerance.atol);
}

std::string show(double real) {
  char text[32];
  std::snprintf(text, sizeof text, "%.9g", real);
  return text;
}
std::string show(int64_t integer) { return std::to_string(integer); }
std::string show(uint64_t integer) { return std::to_string(integer); }
std::string show(const std::string& text) { return "\"" + text + "\""; }

Ints position_of(size_t index, Ints dims) {
  auto rest = static_cast<int64_t>(index);
  for (auto dim = dims.rbegin(); dim != dims.rend(); ++dim) rest /= std::exchange(*dim, rest % *dim);
  return dims;
}

template <class List, class Agree>
std::optional<std::string> compare_elements(const List& found, const List& expected, const Ints& dims, Agree agree) {
  size_t first = 0;
  size_t wrong = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    if (!agree(found[i], expected[i]) && wrong++ == 0) first = i;
  }
  if (wrong == 0) return std::nullopt;
  return text_of("at ", position_of(first, dims), " is ", show(found[first]), ", expected ", show(expected[first]),
                 " (", wrong, " of ", expected.size(), " differ)");
}

std::optional<std::string> compare_whole(const std::vector<double>& found, const std::vector<double>& expected,
                                         double relative_rms) {
  double error = 0, size = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    if (std::isfinite(expected[i])) size += expected[i] * expected[i];
    if (!reals_agree(found[i], expected[i], {.exact = true})) error += std::pow(found[i] - expected[i], 2);
  }
  if (error <= relative_rms * relative_rms * size) return std::nullopt;
  return text_of("has a relative error of ", show(std::sqrt(error / size)), ", and may have ", show(relative_rms));
}

std::optional<std::string> compare_tensors(const Array& found, const Array& expected, Tolerance tolerance) {
  const Ints& dims = expected.dims;
  if (found.type != expected.type) return text_of("is ", found.type, ", expected ", expected.type);
  if (found.dims != dims) return text_of("has the shape ", found.dims, ", expected ", dims);
  if (found.type == Type::kString) return compare_elements(found.strings, expected.strings, dims, std::equal_to());
  if (found.type == Type::kBFloat16) tolerance.rtol = std::max(tolerance.rtol, kLeastBFloat16Rtol);
  if (convert::is_float(found.type)) {
    if (tolerance.relative_rms > 0) return compare_whole(found.to_reals(), expected.to_reals(), tolerance.relative_rms);
    return compare_elements(found.to_reals(), expected.to_reals(), dims,
                            [&](double a, double b) { return reals_agree(a, b, tolerance); });
  }
  const auto agree = [&](auto a, auto b) { return integers_agree(a, b, tolerance); };
  if (found.type == Type::kUInt64)
    return compare_elements(found.view<uint64_t>(), expected.view<uint64_t>(), dims, agree);
  return compare_elements(found.to_ints(), expected.to_ints(), dims, agree);
}

Array reordered(Array vector, const std::vector<size_t>& order) {
  if (vector.count() != order.size()) return vector;
  const Array given = vector;
  const size_t width = size_of(vector.type);
  convert::Bytes bytes(order.size() * width);
  for (size_t i = 0; i < order.size(); ++i) {
    if (vector.type == Type::kString) {
      vector.strings[i] = given.strings[order[i]];
    } else {
      std::copy_n(given.bytes->data() + order[i] * width, width, bytes.data() + i * width);
    }
  }
  vector.bytes = std::make_shared<convert::Bytes>(std::move(bytes));
  return vector;
}

// A map's keys and values. The order in which it lists them means nothing.
std::pair<Array, Array> in_key_order(const Value& map) {
  const Array& keys = map.tensor;
  const convert::Ints numbers = convert::is_integer(keys.type) ? keys.to_ints() : convert::Ints(keys.count());
  std::vector<size_t> order(keys.count());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return keys.type == Type::kString ? keys.strings[a] < keys.strings[b] : numbers[a] < numbers[b];
  });
  return {reordered(keys, order), reordered(map.items[0].tensor, order)};
}

}  // namespace

std::optional<std::string> find_difference(const Value& found, const Value& expected, const Tolerance& tolerance) {
  if (found.container != expected.container) return "is not the expected kind of value";
  if (!expected.container) return compare_tensors(found.tensor, expected.tensor, tolerance);
  if (found.items.size() != expected.items.size()) {
    if (expected.container == Container::kOptional) return found.items.empty() ? "is absent" : "should be absent";
    return text_of("has ", found.items.size(), " elements, expected ", expected.items.size());
  }
  if (expected.container == Container::kMap) {
    const auto [found_keys, found_values] = in_key_order(found);
    const auto [expected_keys, expected_values] = in_key_order(expected);
    if (const auto keys = compare_tensors(found_keys, expected_keys, {.exact = true})) return "sorted keys " + *keys;
    return compare_tensors(found_values, expected_values, tolerance);
  }
  for (size_t i = 0; i < expected.items.size(); ++i) {
    if (auto difference = find_difference(found.items[i], expected.items[i], tolerance)) {
      return expected.container == Container::kSequence ? text_of("element ", i, " ", *difference) : difference;
    }
  }
  return std::nullopt;
}

}  // namespace mote::cli
