#include "converter/builders/linear.h"

#include <cmath>

#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/builders/window.h"
#include "converter/graph/params.h"
#include "format/linear_generated.h"

namespace mote::convert {

namespace {

// The most spatial axes that the window kernels have.
constexpr size_t kMaxWindowRank = 3;

bool differ(Dim a, Dim b) { return is_known(a) && is_known(b) && a != b; }

Value emit_matmul(Value a, Value b) {
  Dims dims = broadcast_dims({a.dims().begin(), a.dims().end() - 2}, {b.dims().begin(), b.dims().end() - 2});
  dims.push_back(a.dim(-2));
  dims.push_back(b.dim(-1));
  const fb::MatMulT params;
  if (a.type() == Type::kFloat32) return emit(make_node(slot::matmul_f32, {.a = a, .b = b}, params), a.type(), dims);
  const auto& kernel = a.type() == Type::kFloat64 ? slot::matmul_f64
                       : a.type() == Type::kInt32 ? slot::matmul_i32
                                                  : slot::matmul_i64;
  return emit(make_node(kernel, {.a = a, .b = b}, params), a.type(), dims);
}

Value conv_by_taps(Value x, Value weights, Value bias, const ConvFacts& facts) {
  const Value taps = gather_taps(x, list_taps(x, facts.window), scalar(x.type(), 0));
  const int64_t places = taps.rank() - 2;
  const Value rows = split_axis(merge_axes(taps, 0, places), 2, {facts.groups, size_along(weights, -2)});
  const Value matrix = merge_axes(weights, 0, weights.rank() - 1);
  const Value columns = split_axis(matrix, 1, {facts.groups, size_along(weights, -1) / integer(facts.groups)});
  const Value sums = matmul(merge_axes(move_axis(rows, 2, 0), 2, 4), move_axis(columns, 1, 0));
  const Value y = reshape(move_axis(sums, 0, 1), {shape_of(taps, 0, places), size_along(weights, -1)});
  return bias ? y + bias : y;
}

Value pool_by_taps(Value x, const PoolFacts& facts) {
  const Taps taps = list_taps(x, facts.window);
  if (facts.pooling == Pooling::kMax) {
    return reduce(Reduction::kMax, gather_taps(x, taps, scalar(x.type(), -INFINITY)), {-2}, false);
  }
  const Value sum = reduce(Reduction::kSum, gather_taps(x, taps, scalar(x.type(), 0)), {-2}, false);
  if (facts.pooling == Pooling::kSum) return sum;
  const Value counted = facts.pooling == Pooling::kMean ? taps.in_image : taps.in_padded_image;
  return sum / reduce(Reduction::kSum, cast(counted, x.type()), {-1});
}

}  // namespace

Value matmul(Value a, Value b) {
  const Type type = a.type();
  if (type != b.type()) invalid("the operands are ", type, " and ", b.type(), ", but must have the same type");
  if (a.rank() == 0 || b.rank() == 0 || differ(a.dim(-1), b.dim(b.rank() == 1 ? 0 : -2))) {
    invalid("matrices ", describe(a.dims()), " and ", describe(b.dims()), " cannot be multiplied");
  }
  if (!is_float(type) && !is_integer(type)) invalid("matrices of ", type, " cannot be multiplied");
  const bool is_wide = size_of(type) == 8;
  const Type computed = is_integer(type) ? (is_wide ? Type::kInt64 : Type::kInt32) : is_wide ? type : Type::kFloat32;
  if (type != computed) return cast(matmul(cast(a, computed), cast(b, computed)), type);
  if (b.rank() == 1) return squeeze(matmul(a, unsqueeze(b, {1})), {-1});
  if (type == Type::kFloat32 && b.rank() == 2 && b.is_static()) return conv(a, b, {}, {});
  if (a.rank() == 1) return squeeze(matmul(unsqueeze(a, {0}), b), {-2});
  return emit_matmul(a, b);
}

Value coarse_matmul(Value a, Value b) {
  const Value product = matmul(a, b);
  const Node* dense = produced_by(product, kConv);
  if (dense == nullptr) return product;
  auto params = unpack_params<fb::ConvT>(*dense);
  params.coarse_input = true;
  return emit({.primitive = &kConv, .inputs = dense->inputs, .params = pack_params(params)}, Type::kFloat32,
              product.dims());
}

Value conv(Value x, Value weights, Value bias, const ConvFacts& facts) {
  const Dim outputs = weights.dim(-1);
  if (is_known(weights.dim(-2)) && differ(weights.dim(-2) * facts.groups, x.dim(-1))) {
    invalid("the weights have ", weights.dim(-2) * facts.groups, " input channels but the input has ", x.dim(-1));
  }
  if (is_known(outputs) && outputs % facts.groups != 0) {
    invalid(outputs, " output channels do not make ", facts.groups, " groups");
  }
  if (bias && (bias.rank() != 1 || differ(bias.dim(0), outputs))) {
    invalid("the bias has shape ", describe(bias.dims()), " but the weights have ", outputs, " output channels");
  }
  if (weights.type() != x.type() || (bias && bias.type() != x.type())) {
    invalid("the weights and the bias must be ", x.type(), ", as the input is");
  }
  const Dims dims = windowed_dims(x, facts.window, outputs);
  if (x.type() != Type::kFloat32 || facts.window.kernel.size() > kMaxWindowRank) {
    if (!facts.window.kernel.empty()) return conv_by_taps(x, weights, bias, facts);
    return bias ? matmul(x, weights) + bias : matmul(x, weights);
  }
  fb::ConvT params;
  params.window = pack_window(facts.window);
  params.groups = static_cast<int32_t>(facts.groups);
  Node node{.primitive = &kConv, .inputs = {x, weights}, .params = pack_params(params)};
  if (bias) node.inputs.push_back(bias);
  return emit(std::move(node), Type::kFloat32, dims);
}

ConvFacts conv_facts(const Node& node) {
  const auto params = unpack_params<fb::ConvT>(node);
  return {unpack_window(*params.window), params.groups};
}

Value pool(Value x, const PoolFacts& facts) {
  const Type type = x.type();
  if (type != Type::kFloat32 && size_of(type) <= 2) return cast(pool(cast(x, Type::kFloat32), facts), type);
  const Dims dims = windowed_dims(x, facts.window, x.dim(-1));
  if (type != Type::kFloat32 || facts.window.kernel.size() > kMaxWindowRank) return pool_by_taps(x, facts);
  fb::PoolT params;
  params.window = pack_window(facts.window);
  if (facts.pooling == Pooling::kMeanWithPadding) params.divisor = fb::PoolDivisor::Padded;
  if (facts.pooling == Pooling::kSum) params.divisor = fb::PoolDivisor::One;
  const auto& kernel = facts.pooling == Pooling::kMax ? slot::max_pool_f32 : slot::mean_pool_f32;
  return emit(make_node(kernel, {.x = x}, params), type, dims);
}

PoolFacts pool_facts(const Node& node) {
  const auto params = unpack_params<fb::PoolT>(node);
  const Pooling means[] = {Pooling::kMean, Pooling::kMeanWithPadding, Pooling::kSum};
  return {unpack_window(*params.window),
          node.kernel == &slot::max_pool_f32 ? Pooling::kMax : means[static_cast<int>(params.divisor)]};
}

Value channels_last(Value x) { return move_axis(x, 1, x.rank() - 1); }
Value channels_first(Value x) {
  const Value result = move_axis(x, x.rank() - 1, 1);
  // The transpose may cancel with the next operator's, and tracing would then give channels-last indices.
  const Node* transpose = produced_by(result, kTranspose);
  if (transpose != nullptr && transpose->inputs[0] == x && x->producer != nullptr &&
      x->producer->origin == transpose->origin) {
    x->producer->source_axes = permutation_of(*transpose);
  }
  return result;
}

Value attention(Value q, Value k, Value v, Value mask, float scale) {
  Value scores = matmul(q, move_axis(k, k.rank() - 1, k.rank() - 2));
  if (scale != 1) scores = scores * scale;
  return matmul(softmax(mask ? scores + mask : scores, -1), v);
}

}  // namespace mote::convert
