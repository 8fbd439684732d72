// A clamp straight after a packed convolution happens in its registers.
#include "converter/builders/chain.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/packing.h"
#include "converter/graph/params.h"
#include "converter/passes/matching.h"
#include "converter/passes/passes.h"
#include "format/linear_generated.h"

namespace mote::convert {
namespace {

// The operand of a cast, if nothing else reads the result.
Value cast_operand(Value value) {
  const Node* cast = fusable(value, fn::kCast);
  return cast != nullptr ? cast->inputs[0] : Value();
}

bool holds(Type type, float number) { return cast(scalar(type, number), Type::kFloat32).scalar() == number; }

Value clamped_conv(Value y, const Operation& clamp) {
  const Node* conv = fusable(y);
  if (conv == nullptr || !(conv->is(kPackedConv) || conv->is(kDepthwise))) return {};
  auto params = unpack_params<fb::ConvT>(*conv);
  const fb::ConvT unclamped;
  if (params.low != unclamped.low || params.high != unclamped.high || !(clamp.alpha <= clamp.beta)) return {};
  params.low = clamp.alpha;
  params.high = clamp.beta;
  Node fused = *conv;
  fused.params = pack_params(params);
  return emit_fused(std::move(fused), y);
}

Values fuse_clamp(Node& node) {
  if (function_of(node) == fn::kClamp) {
    const Value fused = clamped_conv(node.inputs[0], node.program[0]);
    return fused ? Values{fused} : Values{};
  }
  // In a half type, the convolution's result is rounded before the clamp and after it. Rounding keeps order, so the
  // second one is enough when the type holds both bounds.
  const Type half = node.outputs.empty() ? Type::kUndefined : node.outputs[0].type();
  if (function_of(node) != fn::kCast || !is_half(half)) return {};
  const Node* clamp = fusable(node.inputs[0], fn::kClamp);
  const Value rounded = clamp != nullptr ? cast_operand(clamp->inputs[0]) : Value();
  const Value exact = rounded && rounded.type() == half ? cast_operand(rounded) : Value();
  if (!exact || !holds(half, clamp->program[0].alpha) || !holds(half, clamp->program[0].beta)) return {};
  const Value fused = clamped_conv(exact, clamp->program[0]);
  return fused ? Values{cast(fused, half)} : Values{};
}

}  // namespace

void fuse_clamps(Graph& graph) { graph.rewrite(fuse_clamp); }

}  // namespace mote::convert
