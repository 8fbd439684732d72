#include "converter/graph/dim.h"

#include <algorithm>

#include "converter/graph/symbols.h"

namespace mote::convert {
namespace {

using Kind = Symbol::Kind;

// Expressions larger than these are of no help, and become opaque.
constexpr size_t kMostTerms = 16;
constexpr int64_t kLargestCoefficient = int64_t{1} << 39;
constexpr int64_t kLongestSizes = 32;

// A dimension as a known number and sorted symbols, which are its factors or its summands.
struct Terms {
  int64_t number;
  Dims parts;
};

Terms terms_of(Dim dim, Kind kind) {
  if (is_known(dim)) return {dim, {}};
  const Symbol& symbol = symbols()[dim];
  if (symbol.kind != kind) return {kind == Kind::kProduct ? 1 : 0, {dim}};
  return {symbol.arguments[0], Dims(symbol.arguments.begin() + 1, symbol.arguments.end())};
}

Dim dim_of(Terms terms, Kind kind) {
  if (terms.number > kLargestCoefficient || terms.parts.size() > kMostTerms) return unknown_dim();
  if (terms.parts.empty()) return terms.number;
  if (terms.parts.size() == 1 && terms.number == (kind == Kind::kProduct ? 1 : 0)) return terms.parts[0];
  std::sort(terms.parts.begin(), terms.parts.end());
  terms.parts.insert(terms.parts.begin(), terms.number);
  return symbols().intern(kind, terms.parts);
}

Dim broadcast_symbols(Dim a, Dim b) {
  Dims members;
  for (const Dim dim : {a, b}) {
    const Symbol& symbol = symbols()[dim];
    const Dims own = symbol.kind == Kind::kBroadcast ? symbol.arguments : Dims{dim};
    members.insert(members.end(), own.begin(), own.end());
  }
  std::sort(members.begin(), members.end());
  members.erase(std::unique(members.begin(), members.end()), members.end());
  return members.size() > 4 * kMostTerms ? unknown_dim() : symbols().intern(Kind::kBroadcast, members);
}

}  // namespace

Dim Symbols::add(Symbol symbol) {
  symbols_.push_back(std::move(symbol));
  return kAnyInteger - static_cast<Dim>(symbols_.size());
}

Dim Symbols::intern(Kind kind, const std::vector<int64_t>& arguments, const std::string& formula) {
  const auto [entry, is_new] = interned_.try_emplace({kind, formula, arguments}, 0);
  if (is_new) entry->second = add({kind, arguments, {}});
  return entry->second;
}

bool all_known(const Dims& dims) { return std::all_of(dims.begin(), dims.end(), is_known); }

Dim unknown_dim() { return symbols().add({}); }

Dims unknown_dims(size_t rank) {
  if (rank > kLongestSizes) unsupported("rank ", rank, " is beyond the limit of 8");
  Dims dims(rank);
  std::generate(dims.begin(), dims.end(), unknown_dim);
  return dims;
}

Dim derived_dim(const std::string& formula, const std::vector<int64_t>& arguments) {
  return symbols().intern(Kind::kOpaque, arguments, formula);
}

Dim dim_sum(Dim a, Dim b) {
  Terms sum = terms_of(a, Kind::kSum);
  const Terms other = terms_of(b, Kind::kSum);
  if (__builtin_add_overflow(sum.number, other.number, &sum.number)) return unknown_dim();
  sum.parts.insert(sum.parts.end(), other.parts.begin(), other.parts.end());
  return dim_of(sum, Kind::kSum);
}

Dim dim_product(Dim a, Dim b) {
  if (a == 0 || b == 0) return 0;
  Terms product = terms_of(a, Kind::kProduct);
  const Terms other = terms_of(b, Kind::kProduct);
  if (__builtin_mul_overflow(product.number, other.number, &product.number)) return unknown_dim();
  product.parts.insert(product.parts.end(), other.parts.begin(), other.parts.end());
  return dim_of(product, Kind::kProduct);
}

Dim dim_product(const Dims& dims) {
  Dim product = 1;
  for (const Dim dim : dims) product = dim_product(product, dim);
  return product;
}

std::optional<Dim> dim_quotient(Dim a, Dim b) {
  Terms quotient = terms_of(a, Kind::kProduct);
  const Terms divisor = terms_of(b, Kind::kProduct);
  if (divisor.number == 0 || quotient.number % divisor.number != 0) return std::nullopt;
  quotient.number /= divisor.number;
  for (const Dim factor : divisor.parts) {
    const auto found = std::find(quotient.parts.begin(), quotient.parts.end(), factor);
    if (found == quotient.parts.end()) return std::nullopt;
    quotient.parts.erase(found);
  }
  return dim_of(quotient, Kind::kProduct);
}

Dim dim_windows(Dim dim, int64_t offset, int64_t stride) {
  if (stride < 1 || offset < -kLargestCoefficient || offset > kLargestCoefficient) return unknown_dim();
  if (is_known(dim)) return dim + offset < 0 ? 0 : (dim + offset) / stride + 1;
  if (stride == 1 && offset >= -1) return dim_sum(dim, offset + 1);
  return symbols().intern(Kind::kWindows, {dim, offset, stride});
}

Dim dim_either(Dim test, Dim dim, Dim otherwise) {
  if (is_known(test)) return test != 0 ? dim : otherwise;
  if (dim == otherwise || (dim == test && is_zero_with(test, otherwise))) return dim;
  return symbols().intern(Kind::kEither, {test, dim, otherwise});
}

bool is_zero_with(Dim a, Dim b) {
  if (is_known(a) || b == 0) return a != 0 || b == 0;
  const Dims factors = terms_of(b, Kind::kProduct).parts;
  return std::ranges::all_of(terms_of(a, Kind::kProduct).parts, [&](Dim factor) {
    const Terms sum = terms_of(factor, Kind::kSum);
    return sum.number > 0 || std::ranges::count(factors, factor) != 0;
  });
}

Dims broadcast_dims(const Dims& a, const Dims& b) {
  Dims result = a.size() >= b.size() ? a : b;
  const Dims& shorter = a.size() >= b.size() ? b : a;
  for (size_t index = 1; index <= shorter.size(); ++index) {
    Dim& ours = result[result.size() - index];
    const Dim theirs = shorter[shorter.size() - index];
    if (ours == theirs || theirs == 1) continue;
    if (ours != 1 && is_known(ours) && is_known(theirs))
      invalid("shapes ", describe(a), " and ", describe(b), " do not broadcast");
    if (ours == 1 || is_known(theirs)) {
      ours = theirs;
    } else if (!is_known(ours)) {
      ours = broadcast_symbols(ours, theirs);
    }
  }
  return result;
}

std::string describe(const Dims& dims) {
  std::string text = "[";
  for (const Dim dim : dims) text += (text.size() > 1 ? ", " : "") + (is_known(dim) ? std::to_string(dim) : "?");
  return text + "]";
}

std::optional<Dims> sizes_of(Value value) {
  if (value->sizes) return value->sizes;
  if ((value.type() != Type::kInt64 && value.type() != Type::kInt32) || !value->ranked || value.rank() > 1)
    return std::nullopt;
  const Dim count = value.rank() == 0 ? 1 : value.dim(0);
  if (!is_known(count) || count > kLongestSizes) return std::nullopt;
  if (!value.is_constant()) return Dims(static_cast<size_t>(count), kAnyInteger);
  Dims sizes = value.array().to_ints();
  for (Dim& size : sizes) size = std::max(size, kAnyInteger);
  return sizes;
}

Value with_sizes(Value value, const Dims& sizes) {
  if (value.is_constant() || !value->ranked || !all_known(value.dims()) || value.rank() > 1 ||
      dim_product(value.dims()) != static_cast<Dim>(sizes.size())) {
    return value;
  }
  if (std::any_of(sizes.begin(), sizes.end(), [](Dim size) { return size <= kAnyInteger; })) {
    value->sizes = sizes;
    return value;
  }
  if (value.type() == Type::kInt64) return constant(value.dims(), sizes);
  return constant(value.dims(), std::vector<int32_t>(sizes.begin(), sizes.end()));
}

}  // namespace mote::convert
