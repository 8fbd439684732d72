#include "converter/builders/integer_product.h"

#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/movement.h"
#include "converter/builders/quantization.h"
#include "converter/builders/window.h"
#include "converter/graph/params.h"

namespace mote::convert {

namespace {

// Sums of this many products of two bytes stay below 2^24, where float32 holds every integer.
constexpr int64_t kExactFloatDepth = 258;

bool is_single(Value value) { return dim_product(value.dims()) == 1; }

void check_operand(Value matrix, Value zero_point) {
  if (matrix.type() != Type::kInt8 && matrix.type() != Type::kUInt8) {
    invalid("an operand is ", matrix.type(), ", but it must be int8 or uint8");
  }
  check_zero_point(zero_point, matrix.type(), "an operand");
}

// Gives x these leading axes, and as many more as `kept`.
Value with_batch(Value x, Value batch, int64_t kept) { return expand(x, shape({batch, constant(Ints(kept, 1))})); }

// The kernel wants a zero point for each row, or column, of every matrix of the batch.
Value for_each_line(Value zero_point, Value matrix, int64_t reduced_axis) {
  if (!zero_point || is_single(zero_point)) return zero_point;
  if (zero_point.rank() == 1 && reduced_axis == -1) zero_point = unsqueeze(zero_point, {1});
  const Value batch = shape_of(matrix, 0, -2);
  return expand(zero_point, reduced_axis == -1 ? shape({batch, size_along(matrix, -2), 1})
                                               : shape({batch, 1, size_along(matrix, -1)}));
}

bool is_pointwise(const Window& window) {
  const Ints ones(window.kernel.size(), 1);
  const Ints zeros(window.kernel.size(), 0);
  return window.kernel == ones && window.strides == ones &&
         (window.padding != Window::Padding::kExplicit || (window.pads_before == zeros && window.pads_after == zeros));
}

// [N, spatial..., C] to [N, windows..., taps, C].
Value patches(Value x, Value fill, const Window& window) {
  if (is_pointwise(window)) return unsqueeze(x, {-2});
  // One more pixel, after the last, stands for the padding.
  const Taps taps = list_taps(x, window);
  const Value pixels = pad(merge_axes(x, 1, x.rank() - 1), constant(Ints{0, 0, 0, 0, 1, 0}), PadMode::kConstant, fill);
  return gather(pixels, where(taps.in_image, taps.pixel, -1), 1);
}

Value centred(Value x, Value zero_point) {
  return zero_point ? cast(x, Type::kFloat32) - cast(zero_point, Type::kFloat32) : cast(x, Type::kFloat32);
}

}  // namespace

DynamicallyQuantized quantize_dynamically(Value x) {
  const Values outputs = emit(make_node(slot::dynamic_quantize_u8, {.x = x}),
                              {{Type::kUInt8, x.dims()}, {Type::kFloat32, {}}, {Type::kUInt8, {}}});
  return {outputs[0], outputs[1], outputs[2]};
}

Value matmul_integer(Value a, Value b, Value a_zero, Value b_zero) {
  check_operand(a, a_zero);
  check_operand(b, b_zero);
  if (a.rank() == 0 || b.rank() == 0) invalid("a matrix product cannot take a scalar");
  if (b.rank() == 1) return squeeze(matmul_integer(a, unsqueeze(b, {1}), a_zero, b_zero), {-1});
  if (a.rank() == 1) return squeeze(matmul_integer(unsqueeze(a, {0}), b, a_zero, b_zero), {-2});

  if (b.rank() > 2) {
    a = with_batch(a, shape_of(b, 0, -2), 2);
    b = with_batch(b, shape_of(a, 0, -2), 2);
  }
  Dims dims = a.dims();
  dims.back() = b.dim(-1);
  return emit(make_node(slot::matmul_integer, {.a = a,
                                               .b = b,
                                               .a_zero_points = for_each_line(a_zero, a, -1),
                                               .b_zero_points = for_each_line(b_zero, b, -2)}),
              Type::kInt32, dims);
}

Value matmul_scaled(const DynamicallyQuantized& a, const StoredMatrix& b) {
  // One matrix's scales may be a row [1, N], which must not add an axis to the product with a vector.
  const Value b_scale =
      b.stored.rank() == 2 && b.scale.rank() == 2 && b.scale.dim(0) == 1 ? squeeze(b.scale, {0}) : b.scale;
  return cast(matmul_integer(a.stored, b.stored, a.zero_point, b.zero_point), Type::kFloat32) * (a.scale * b_scale);
}

Value conv_integer(Value x, Value weights, Value x_zero, Value weights_zero, const ConvFacts& facts) {
  check_operand(x, x_zero);
  check_operand(weights, weights_zero);
  if (x_zero && !is_single(x_zero)) invalid("the input's zero point must be one number, not ", describe(x_zero.dims()));
  if (x_zero) x_zero = reshape(x_zero, constant(Ints{}));
  const int64_t last = weights.rank() - 1;
  const Value matrix = merge_axes(weights, 0, last);

  // Many narrow groups make poor matrix products, and their short sums are exact in float32.
  if (facts.groups > 1 && is_known(matrix.dim(0)) && matrix.dim(0) <= kExactFloatDepth) {
    return cast(conv(centred(x, x_zero), centred(weights, weights_zero), {}, facts), Type::kInt32);
  }
  const Value taps = patches(x, x_zero, facts.window);
  if (facts.groups == 1) return matmul_integer(merge_axes(taps, last, last + 2), matrix, x_zero, weights_zero);

  const Value by_group = transpose(split_axis(merge_axes(taps, 0, last), 2, {facts.groups, -1}), {2, 0, 1, 3});
  if (weights_zero && !is_single(weights_zero)) weights_zero = reshape(weights_zero, {facts.groups, 1, -1});
  const Value sums =
      matmul_integer(merge_axes(by_group, 2, 4), transpose(split_axis(matrix, 1, {facts.groups, -1}), {1, 0, 2}),
                     x_zero, weights_zero);
  return reshape(transpose(sums, {1, 0, 2}), shape({shape_of(taps, 0, last), size_along(weights, last)}));
}

Value unpack_bits(Value bytes, int64_t bits) {
  if (bits == 8) return bytes;
  const int64_t rank = bytes.rank();
  Bytes table;
  for (int byte = 0; byte < 256; ++byte) {
    for (int64_t shift = 0; shift < 8; shift += bits) table.push_back((byte >> shift) & ((1 << bits) - 1));
  }
  return merge_axes(gather(constant({256, 8 / bits}, table), cast(bytes, Type::kInt32)), rank - 1, rank + 1);
}

}  // namespace mote::convert
