// What each symbolic dimension stands for.
#pragma once

#include <map>

#include "converter/graph/node.h"

namespace mote::convert {

// In ValueData::sizes, entries may also be small negative numbers, such as Reshape's -1, or this: any integer at all.
inline constexpr Dim kAnyInteger = -(Dim{1} << 40);

constexpr bool is_symbol(Dim dim) { return dim < kAnyInteger; }

struct Symbol {
  enum class Kind : uint8_t {
    kOpaque,
    // Axis `arguments[0]` of `input`.
    kInput,
    // A known coefficient, then sorted symbols.
    kProduct,
    // A known constant, then sorted symbols.
    kSum,
    // A dimension, an offset and a stride, as in dim_windows.
    kWindows,
    // Sorted symbols, each of which is 1 or equal to the result.
    kBroadcast,
    // The smaller of two dimensions.
    kMinimum,
    // Three dimensions, as in dim_either.
    kEither,
  };

  Kind kind = Kind::kOpaque;
  std::vector<int64_t> arguments;
  Value input;
};

class Symbols {
 public:
  Dim add(Symbol symbol);
  // The one symbol of this kind with these arguments.
  Dim intern(Symbol::Kind kind, const std::vector<int64_t>& arguments, const std::string& formula = {});
  Symbol& operator[](Dim dim) { return symbols_[static_cast<size_t>(kAnyInteger - 1 - dim)]; }

 private:
  std::vector<Symbol> symbols_;
  std::map<std::tuple<Symbol::Kind, std::string, std::vector<int64_t>>, Dim> interned_;
};

// Those of the active graph.
Symbols& symbols();

// The elements of a short integer tensor, as far as they are known. Empty for any other tensor.
std::optional<Dims> sizes_of(Value value);

// Records what is known of an integer tensor's elements. When that is everything, gives a constant in its place.
Value with_sizes(Value value, const Dims& sizes);

}  // namespace mote::convert
