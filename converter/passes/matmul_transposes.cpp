// Lets a matrix product read its operands through their transposes, such as those that split attention heads.
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/graph/params.h"
#include "converter/passes/matching.h"
#include "converter/passes/passes.h"
#include "format/linear_generated.h"

namespace mote::convert {

void absorb_matmul_transposes(Graph& graph) {
  graph.rewrite([](Node& node) -> Values {
    if (!node.is(kMatMul)) return {};
    auto params = unpack_params<fb::MatMulT>(node);
    Node direct = node;
    for (const size_t operand : {0, 1}) {
      std::vector<uint8_t>& axes = operand == 0 ? params.a_axes : params.b_axes;
      const Node* transpose = produced_by(node.inputs[operand], kTranspose);
      if (transpose == nullptr || !axes.empty()) continue;
      const Ints order = permutation_of(*transpose);
      const auto last = std::ssize(order) - 1;
      // The kernel needs contiguous rows on the left, and is quick with contiguous rows or columns on the right.
      if (order[last] != last && (operand == 0 || order[last - 1] != last)) continue;
      axes.assign(order.begin(), order.end());
      direct.inputs[operand] = transpose->inputs[0];
    }
    if (direct.inputs == node.inputs) return {};
    direct.params = pack_params(params);
    return emit_again(std::move(direct));
  });
}

}  // namespace mote::convert
