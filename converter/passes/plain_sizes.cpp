#include "converter/passes/plain_sizes.h"

#include "converter/graph/symbols.h"

namespace mote::convert {
namespace {

// Bounds the stack. Layers are visited in order, so most of a formula is known already.
constexpr int kDeepest = 256;

}  // namespace

Dims PlainSizes::operator()(Dims dims) {
  for (Dim& dim : dims) dim = (*this)(dim);
  return dims;
}

Dim PlainSizes::simplified(Dim dim, int depth) {
  using Kind = Symbol::Kind;
  if (!is_symbol(dim) || depth == kDeepest) return dim;
  if (const auto found = known_.find(dim); found != known_.end()) return found->second;
  const Symbol symbol = symbols()[dim];
  Dims terms = symbol.arguments;
  for (Dim& term : terms) term = simplified(term, depth + 1);

  Dim plain = dim;
  if (symbol.kind == Kind::kEither) {
    plain = terms[1];
  } else if (symbol.kind == Kind::kProduct) {
    plain = dim_product(terms);
  } else if (symbol.kind == Kind::kSum || symbol.kind == Kind::kBroadcast) {
    plain = terms[0];
    for (const Dim term : std::span(terms).subspan(1)) {
      if (symbol.kind == Kind::kBroadcast && is_known(plain) && is_known(term)) return dim;
      plain = symbol.kind == Kind::kSum ? dim_sum(plain, term) : broadcast_dims({plain}, {term})[0];
    }
  } else if (terms.size() == 2 && dim == derived_dim("quotient", symbol.arguments)) {
    plain = dim_quotient(terms[0], terms[1]).value_or(derived_dim("quotient", terms));
  }
  return known_[dim] = plain;
}

}  // namespace mote::convert
