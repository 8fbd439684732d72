// Dimensions that may be unknown until run time. Equal symbols are certain to be equal sizes; different symbols may
// be. The functions here work on the active Graph's symbols.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace mote::convert {

// A size when zero or more, otherwise a symbol.
using Dim = int64_t;
using Dims = std::vector<Dim>;

constexpr bool is_known(Dim dim) { return dim >= 0; }
bool all_known(const Dims& dims);

// A size about which nothing is known.
Dim unknown_dim();
Dims unknown_dims(size_t rank);

// The same symbol whenever the same `formula` is applied to the same arguments, which may be any integers.
Dim derived_dim(const std::string& formula, const std::vector<int64_t>& arguments);

Dim dim_sum(Dim a, Dim b);
Dim dim_product(Dim a, Dim b);
Dim dim_product(const Dims& dims);
// a / b when that is certain to be whole.
std::optional<Dim> dim_quotient(Dim a, Dim b);
// floor((dim + offset) / stride) + 1: how many places a window has along an axis.
Dim dim_windows(Dim dim, int64_t offset, int64_t stride);
// `dim` unless `test` is 0, and then `otherwise`.
Dim dim_either(Dim test, Dim dim, Dim otherwise);
// Whether `b` is certain to be 0 whenever `a` is.
bool is_zero_with(Dim a, Dim b);

// Throws when two known sizes do not broadcast.
Dims broadcast_dims(const Dims& a, const Dims& b);

// As [1, ?, 3].
std::string describe(const Dims& dims);

}  // namespace mote::convert
