// Lets a matrix product or attention read its operands through their transposes, such as those that split attention
// heads.
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/graph/params.h"
#include "converter/passes/layout.h"
#include "converter/passes/matching.h"
#include "converter/passes/passes.h"
#include "format/linear_generated.h"

namespace mote::convert {

namespace {

// Makes input `operand` of `node` what it is a transpose of, if the kernel can read that well, and gives the axes.
void read_in_place(Node& node, size_t operand, std::vector<uint8_t>& axes) {
  Value x = node.inputs[operand];
  if (const Node* view = produced_by(x, kView); view != nullptr && x->ranked && view->in(kView.x).type() == x.type()) {
    x = view_before_transpose(view->in(kView.x), x.dims());
  }
  const Node* transpose = produced_by(x, kTranspose);
  if (transpose == nullptr) return;
  const Ints order = permutation_of(*transpose);
  const Dims& dims = transpose->in(kTranspose.x).dims();
  const auto is_contiguous = [&](int64_t axis) { return dim_product({dims.begin() + axis + 1, dims.end()}) == 1; };
  // The kernel needs contiguous rows on the left, and is quick with contiguous rows or columns on the right.
  if (!is_contiguous(order.back()) && (operand == 0 || !is_contiguous(order.end()[-2]))) return;
  axes.assign(order.begin(), order.end());
  node.inputs[operand] = transpose->in(kTranspose.x);
}

// `axes` are the fields for the node's first inputs.
template <class Params, class... Axes>
Values read_through_transposes(const Node& node, Axes Params::*... axes) {
  auto params = unpack_params<Params>(node);
  Node direct = node;
  size_t operand = 0;
  (read_in_place(direct, operand++, params.*axes), ...);
  if (direct.inputs == node.inputs) return {};
  direct.params = pack_params(params);
  return emit_again(std::move(direct));
}

}  // namespace

void absorb_matmul_transposes(Graph& graph) {
  graph.rewrite([](Node& node) -> Values {
    if (node.is(kMatMul)) return read_through_transposes(node, &fb::MatMulT::a_axes, &fb::MatMulT::b_axes);
    if (!node.is(kAttention)) return {};
    return read_through_transposes(node, &fb::AttentionT::query_axes, &fb::AttentionT::key_axes,
                                   &fb::AttentionT::value_axes);
  });
}

}  // namespace mote::convert
