// The small fusions of com.microsoft that gate, scale and mix a transformer's residual streams.
#include "converter/builders/axes.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/heads.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/import/context.h"
#include "runtime/core/tensor.h"

namespace mote::convert {
namespace {

Value rms_normalized(const Context& c, Value x) { return normalize(x, c.real("epsilon", 1e-5F), false); }

// Input 0 as [..., branches, size].
Value branches_of(const Context& c) {
  if (const int64_t count = c.integer("num_branches", 0); count != 0) return split_heads(c.floats(0), count);
  expect_rank(c.floats(0), "an input without num_branches", 2, kMaxRank);
  return c[0];
}

// Gates with an entry for each branch, or for each element of each, as [..., branches, 1 or size].
Value gates_for(Value streams, Value gates) {
  const int64_t leading = streams.rank() - 2;
  expect_rank(gates, "the gates", leading + 1, leading + 2);
  const Value count = size_along(streams, -2);
  return reshape(gates, {shape_of(gates, 0, leading), count, size_between(gates, leading, gates.rank()) / count});
}

Results branchwise_rms_norm(Context& c) {
  const Value x = branches_of(c);
  const Value y = rms_normalized(c, x);
  return reshape(c.has(1) ? y * reshape(c[1], {-1, size_along(x, -1)}) : y, shape_of(c[0]));
}

Results hyper_connection_pre_mix(Context& c) {
  const Value streams = branches_of(c);
  return reduce(Reduction::kSum, streams * gates_for(streams, c[1]), {-2}, false) * c.real("reduction_scale", 1);
}

Results hyper_connection_post_mix(Context& c) {
  Value streams = branches_of(c);
  const Value injected = gates_for(streams, c[2]) * unsqueeze(c[1], {-2});
  if (c.has(3)) streams = matmul(move_axis(c[3], c[3].rank() - 1, c[3].rank() - 2), streams);
  return reshape(streams + injected, shape_of(c[0]));
}

Results gated_rms_norm(Context& c) {
  const Value size = size_along(c.floats(1), 0);
  const Value groups = split_axis(c.floats(0), -1, {size_along(c[0], -1) / size, size});
  const bool is_sigmoid = c.choice("activation", {"silu", "swish", "sigmoid"}) == 2;
  return reshape(rms_normalized(c, groups) * c[1], shape_of(c[0])) * (is_sigmoid ? sigmoid(c[2]) : swish(c[2], 1));
}

Results engram_gate(Context& c) {
  const Value key = rms_normalized(c, with_rank(c.floats(0), 4, "key")) * c[3];
  const Value query = rms_normalized(c, c.floats(1)) * c[4];
  const Value dot = reduce(Reduction::kSum, key * query, {-1}) / sqrt(cast(size_along(key, -1), key.type()));
  const Value y = sigmoid(sign(dot) * sqrt(maximum(abs(dot), 1e-6))) * unsqueeze(c[2], {2});
  return Values{y, c.wants(1) ? rms_normalized(c, y) * c[5] : Value()};
}

Results linear_attention_gate(Context& c) {
  return Values{softplus(c.floats(0) + c[1]) * c[2], c.wants(1) ? sigmoid(c[3]) : Value()};
}

// These two round after each operation, as the nodes that they replace did.
Results gated_add(Context& c) {
  if (c.has(3)) unsupported("gate_weight is not supported");
  return c.floats(0) + c[1] * c[2];
}

Results scaled_silu(Context& c) {
  const Value scale = c.has(1) ? cast(as_scalar(c[1]), Type::kFloat32) : scalar(Type::kFloat32, c.real("alpha", 1));
  const Value scaled = cast(cast(c.floats(0), Type::kFloat32) * scale, c[0].type());
  return scaled * sigmoid(scaled);
}

const OperatorTable kTable = {
    {"com.microsoft.BranchwiseRMSNorm", 1, "epsilon num_branches", Wrap::kInFloat32, branchwise_rms_norm},
    {"com.microsoft.EngramGate", 1, "epsilon", Wrap::kInFloat32, engram_gate},
    {"com.microsoft.GatedAdd", 1, "", Wrap::kNothing, gated_add},
    {"com.microsoft.GatedRMSNorm", 1, "activation epsilon", Wrap::kInFloat32, gated_rms_norm},
    {"com.microsoft.HyperConnectionPostMix", 1, "num_branches", Wrap::kInFloat32, hyper_connection_post_mix},
    {"com.microsoft.HyperConnectionPreMix", 1, "num_branches reduction_scale", Wrap::kInFloat32,
     hyper_connection_pre_mix},
    {"com.microsoft.LinearAttentionGate", 1, "", Wrap::kInFloat32, linear_attention_gate},
    {"com.microsoft.ScaledSiLU", 1, "alpha", Wrap::kNothing, scaled_silu},
};

}  // namespace
}  // namespace mote::convert
