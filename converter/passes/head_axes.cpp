#include "converter/passes/head_axes.h"

#include <algorithm>

#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/builders/sizes.h"
#include "converter/graph/symbols.h"
#include "converter/passes/layout.h"
#include "converter/passes/matching.h"

namespace mote::convert {
namespace {

bool swaps_matrix_axes(const Node& node) {
  if (!node.is(kTranspose)) return false;
  Ints order = permutation_of(node);
  std::iter_swap(order.end() - 2, order.end() - 1);
  return std::ranges::is_sorted(order);
}

// The operand of a node that does the same to each matrix, whatever the batch: a transpose of them, or a scaling.
Value wrapped(Value x) {
  // A node that was made a moment ago has no reader yet.
  const Node* node = fusable(x, std::min(x->uses, 1U));
  if (node == nullptr || x.rank() < 3) return {};
  if (swaps_matrix_axes(*node)) return node->in(kTranspose.x);
  const auto is_number = [](Value input) { return input->ranked && dim_product(input.dims()) == 1; };
  const bool scales = function_of(*node) == fn::kMul || function_of(*node) == fn::kDiv;
  return scales && node->inputs.size() == 2 && same_dims(node->inputs[0], x) && is_number(node->inputs[1])
             ? node->inputs[0]
             : Value();
}

Value core_of(Value x) {
  const Value inner = wrapped(x);
  return inner && wrapped(inner) ? wrapped(inner) : inner ? inner : x;
}

Value with_core(Value x, Value core, Value changed) {
  if (x == core) return changed;
  const Node& node = *x->producer;
  const Value inner = with_core(node.inputs[0], core, changed);
  if (node.is(kTranspose)) return move_axis(inner, -1, -2);
  return emit_like(node, {inner, reshape(node.inputs[1], constant(Ints{}))}, inner.dims());
}

}  // namespace

Value HeadAxes::merged_source(Value x) {
  const Node* view = x.rank() >= 3 ? produced_by(x, kView) : nullptr;
  const Value source = view != nullptr ? view->in(kView.x) : Value();
  if (!source || !source->ranked || source.type() != x.type() || source.rank() != x.rank() + 1) return {};
  const Dims merged = plain(x);
  Dims dims = plain(source);
  if (dims.end()[-3] < 2) return {};
  dims.end()[-4] = dim_product(dims.end()[-4], dims.end()[-3]);
  dims.erase(dims.end() - 3);
  // split() checks a batch that is not known, and the count of elements then settles a length that was given as -1.
  const Value sizes = view->in(kView.sizes);
  const std::optional<Dims> asked = sizes ? sizes_of(sizes) : std::nullopt;
  if (!is_known(dims.end()[-3]) && !is_known(merged.end()[-3])) dims.end()[-3] = merged.end()[-3];
  if (asked && asked->end()[-2] == -1) dims.end()[-2] = merged.end()[-2];
  return dims == merged ? source : Value();
}

Dim HeadAxes::merged_heads(Value x) {
  const Value source = merged_source(core_of(x));
  return source && (produced_by(source, kTranspose) != nullptr || repeats_of(source) != 0) ? source.dim(-3) : 0;
}

Dim HeadAxes::repeats_of(Value x) {
  const Value source = merged_source(core_of(x));
  const Node* expansion = produced_by(source, kExpand);
  if (expansion == nullptr) return 0;
  const Value once = expansion->in(kExpand.x);
  return once->ranked && once.rank() >= 3 && once.dim(-3) == 1 ? source.dim(-3) : 0;
}

std::optional<Dims> split_heads_axis(Dims dims, Dim length) {
  const auto axis = dims.end() - 3;
  if (*axis == 1) length = 1;
  const std::optional<Dim> rest = dim_quotient(*axis, length);
  if (!rest && is_known(*axis)) return {};
  *axis = length;
  dims.insert(axis, rest ? *rest : unknown_dim());
  return dims;
}

Value HeadAxes::split(Value x, Dim length) {
  if (x.rank() < 3) return x;
  const std::optional<Dims> dims = split_heads_axis(plain(x), length);
  if (!dims) return {};
  const Value core = core_of(x);
  const Value source = merged_source(core);
  if (source && source.dim(-3) == length) {
    // A cache and the queries come from different inputs, so nothing proves that their batches are equal.
    const Dim own = dim_product(plain(source.dim(-4)), length);
    const Dim wanted = plain(core.dim(-3));
    if (own != wanted) {
      const Value sizes[] = {size_from(own, {source}), size_from(wanted, {core})};
      require(sizes[0] && sizes[1]
                  ? equal(sizes[0], sizes[1])
                  : equal(size_between(source, source.rank() - 4, source.rank() - 2), size_along(core, -3)),
              "the queries, keys and values differ in their batch sizes");
    }
    return with_core(x, core, source);
  }
  if (const Value moved = view_before_transpose(x, *dims)) return moved;
  const Dim own = (*dims)[dims->size() - 3];
  return split_axis(x, -3, {size_along(x, -3) / static_cast<double>(own), own});
}

Value HeadAxes::unexpanded(Value x, Value queries) {
  const Value core = core_of(x);
  const Node* expansion = produced_by(core, kExpand);
  const Value once = expansion != nullptr ? expansion->in(kExpand.x) : Value();
  if (!once || !once->ranked || once.rank() != core.rank() || core.rank() != queries.rank()) return x;
  for (int64_t axis = -core.rank(); axis < 0; ++axis) {
    const Dim size = plain(core.dim(axis));
    if (plain(once.dim(axis)) != size && (axis >= -2 || size != plain(queries.dim(axis)))) return x;
  }
  return with_core(x, core, once);
}

}  // namespace mote::convert
