#include "converter/builders/ranks.h"

#include <algorithm>
#include <optional>

#include "converter/builders/movement.h"
#include "converter/graph/params.h"
#include "converter/graph/symbols.h"
#include "format/movement_generated.h"
#include "runtime/core/tensor.h"

namespace mote::convert {

namespace {

// A view that says more of its shape than its operands show, and so must not be rebuilt from them.
constexpr Contract kNarrow = {.name = "Narrow", .shape_inputs = kView.shape_inputs};

Value emit_narrow(Value x, Value sizes, bool copy_zeros, const ResultType& result) {
  fb::ViewT params;
  params.copy_zeros = copy_zeros;
  Node node = make_node(slot::view, {.x = x, .sizes = sizes}, params);
  node.primitive = &kNarrow;
  return emit(std::move(node), {result})[0];
}

Shapes broadcast_each(const Shapes& left, const Shapes& right) {
  Shapes results;
  std::optional<Error> mismatch;
  for (const Dims& a : left) {
    for (const Dims& b : right) {
      try {
        include(results, broadcast_dims(a, b));
      } catch (const Error& error) {
        mismatch = error;
      }
    }
  }
  if (results.empty() && mismatch) throw Error(*mismatch);
  return results;
}

}  // namespace

int64_t rank_like_size(Value x, int64_t axis) {
  if (!is_known(x.dim(axis))) throw UnknownSize(x, x.dim(axis));
  return x.dim(axis);
}

Shapes possible_shapes(Value x) {
  if (x->ranked) return {x.dims()};
  if (!x->alternatives.empty()) return x->alternatives;
  Shapes shapes;
  for (size_t rank = 0; rank <= kMaxRank; ++rank) shapes.push_back(unknown_dims(rank));
  return shapes;
}

void include(Shapes& shapes, const Dims& dims) {
  const auto place = std::ranges::lower_bound(shapes, dims.size(), {}, &Dims::size);
  if (place == shapes.end() || place->size() != dims.size()) {
    shapes.insert(place, dims);
    return;
  }
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if ((*place)[axis] != dims[axis]) (*place)[axis] = unknown_dim();
  }
}

ResultType one_of(Type type, Shapes shapes) {
  if (shapes.size() == 1) return {type, std::move(shapes[0])};
  return {type, {}, false, std::move(shapes)};
}

Shapes broadcast_shapes(const Values& operands) {
  Shapes shapes = possible_shapes(operands[0]);
  for (auto operand = operands.begin() + 1; operand != operands.end(); ++operand) {
    if (std::find(operands.begin(), operand, *operand) == operand)
      shapes = broadcast_each(shapes, possible_shapes(*operand));
  }
  return shapes;
}

Value rank_of(Value x) { return size_along(shape_of(x), 0); }

Value narrow(Value x, Value like) {
  if (!like->ranked || (x->ranked && x.dims() == like.dims() && !like->sizes)) return x;
  // Spelling out the known sizes keeps nodes that claim different things from being taken for one.
  Ints sizes = like.dims();
  for (int64_t& size : sizes) size = std::max<int64_t>(size, 0);
  const Value narrowed = emit_narrow(x, constant(sizes), true, {x.type(), like.dims()});
  return like->sizes ? with_sizes(narrowed, *like->sizes) : narrowed;
}

Value reshape_to_one_of(Value x, Value sizes, Shapes shapes) {
  return emit_narrow(x, sizes, false, one_of(x.type(), std::move(shapes)));
}

}  // namespace mote::convert
