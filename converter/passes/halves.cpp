// Without float16 instructions, converting and rounding cost about as much as the arithmetic between them. These passes
// give the same bits for less, and spend memory on it, so they leave microcontrollers alone.
#include <algorithm>

#include "converter/builders/chain.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/convert.h"
#include "converter/graph/params.h"
#include "converter/passes/matching.h"
#include "converter/passes/passes.h"
#include "format/contracts/int8.h"

namespace mote::convert {
namespace {

constexpr int64_t kFloat16Patterns = 1 << 16;
// A lookup, with the narrowing before it and the widening after, costs about three roundings and their operations.
constexpr int64_t kFewestRoundingsForTable = 4;

Values round_in_place(Node& node) {
  if (function_of(node) != fn::kCast || node.program[0].slot != &slot::cast_f16_f32 || node.outputs[0].is_static())
    return {};
  const Node* narrowing = fusable(node.inputs[0], fn::kCast);
  if (narrowing == nullptr || narrowing->program[0].slot != &slot::cast_f32_f16) return {};
  Node rounding = *narrowing;
  rounding.program[0].slot = &slot::round_f16_f32;
  rounding.program[0].type = Type::kFloat32;
  return {emit_fused(std::move(rounding), node.outputs[0])};
}

// A size that is not known is taken for a modest side of an image.
bool outgrows_table(Value x) {
  double count = 1;
  for (const Dim dim : x.dims()) count *= is_known(dim) ? static_cast<double>(dim) : 64;
  return count >= kFloat16Patterns;
}

// Whether a program takes a float16, or starts by rounding to one, reads only numbers besides, and ends with one.
bool maps_float16(const Node& node) {
  const auto is_number = [](Value input) { return input.is_constant() && input.rank() == 0; };
  const auto reads_input = [](const Operation& operation) { return std::ranges::count(operation.operands, 0) != 0; };
  const SlotInfo* first = node.program.front().slot;
  const SlotInfo* last = node.program.back().slot;
  return (first == &slot::round_f16_f32 || first == &slot::cast_f16_f32) && reads_input(node.program.front()) &&
         (last == &slot::round_f16_f32 || last == &slot::cast_f32_f16) &&
         std::none_of(node.program.begin() + 1, node.program.end(), reads_input) &&
         std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_number);
}

// The program runs once, at load, on every float16.
Values tabulate(Node& node) {
  if (!node.is(kElementwise) || node.outputs[0].is_static() || !node.outputs[0]->ranked) return {};
  const Value x = node.inputs[0];
  if (std::ranges::count(node.program, &slot::round_f16_f32, &Operation::slot) < kFewestRoundingsForTable ||
      !maps_float16(node) || !outgrows_table(x)) {
    return {};
  }
  Values inputs = node.inputs;
  inputs[0] = cast(reinterpret(cast(iota(kFloat16Patterns), Type::kUInt16), Type::kFloat16), x.type());
  const Value table = cast(emit_like(node, inputs, {kFloat16Patterns}), Type::kFloat16);
  const Node lookup = make_node(slot::lookup_16, {.x = cast(x, Type::kFloat16), .table = table});
  return {cast(emit(lookup, Type::kFloat16, x.dims()), node.outputs[0].type())};
}

}  // namespace

void keep_halves_wide(Graph& graph) {
  if (!graph.options.for_microcontroller) graph.rewrite(round_in_place);
}

void tabulate_half_chains(Graph& graph) {
  if (graph.options.for_microcontroller || !graph.rewrite(tabulate)) return;
  absorb_casts(graph);
  fuse_chains(graph);
}

}  // namespace mote::convert
