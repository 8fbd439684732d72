// onnxruntime's operators on weights that are quantised in blocks. They become a float operation on dequantised
// weights; converter/passes/pack_small_weights.cpp then keeps those weights small.
#include "converter/builders/axes.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/integer_product.h"
#include "converter/builders/movement.h"
#include "converter/builders/quantization.h"
#include "converter/import/context.h"

namespace mote::convert {
namespace {

int64_t positive(const Context& c, const std::string& name, std::optional<int64_t> fallback = {}) {
  const int64_t value = c.integer(name, fallback);
  if (value <= 0 || value > INT32_MAX) invalid(name, " is ", value, ", but it must be positive and below 2^31");
  return value;
}

int64_t bits_of(const Context& c) {
  const int64_t bits = c.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) unsupported("bits is ", bits, ", and only 2, 4 and 8 are supported");
  return bits;
}

// The first `count` numbers along the last axis.
Value unpacked(Value bytes, int64_t bits, const Extent& count) {
  if (bytes.type() != Type::kUInt8) invalid("packed data is ", bytes.type(), ", but it must be uint8");
  return slice(unpack_bits(bytes, bits), -1, 0, count);
}

Value middle_of_range(int64_t bits) { return scalar(Type::kUInt8, 1 << (bits - 1)); }

Results matmul_n_bits(Context& c) {
  const int64_t depth = positive(c, "K");
  const int64_t columns = positive(c, "N");
  const int64_t block = positive(c, "block_size");
  const int64_t bits = bits_of(c);
  const int64_t blocks = (depth + block - 1) / block;
  if (c.integer("weight_prepacked", 0) != 0) unsupported("the weights are packed for a GPU");
  if (dim_product(c[1].dims()) == 0) {
    // Empty weights stand for a projection that the model does without.
    const Value zeros = full(shape({shape_of(c.floats(0), 0, -1), columns}), c[0].type(), 0);
    return c.has(5) ? zeros + c[5] : zeros;
  }

  const Value stored = unpacked(reshape(c[1], {columns, blocks * block * bits / 8}), bits, depth);
  const Value scales = reshape(c.floats(2), {columns, blocks});
  Value zero_points = middle_of_range(bits);
  if (c.has(3)) {
    zero_points =
        is_float(c[3].type()) ? reshape(c[3], {columns, blocks}) : unpacked(reshape(c[3], {columns, -1}), bits, blocks);
  }
  // g_idx gives each row of the weights its own choice of block. It may be padded to a whole number of blocks.
  const auto by_row = [&](Value blockwise) {
    return blockwise.rank() == 0 ? blockwise : gather(blockwise, slice(c[4], 0, 0, depth), 1);
  };
  const Value weights = c.has(4) ? dequantize(stored, by_row(scales), by_row(zero_points), {1, 1})
                                 : dequantize(stored, scales, zero_points, {1, block});
  // Level 4 asks for int8 arithmetic.
  const Value y =
      (c.integer("accuracy_level", 0) == 4 ? coarse_matmul : matmul)(c.floats(0), transpose(weights, {1, 0}));
  return c.has(5) ? y + c[5] : y;
}

// What the sixteen codes stand for in bitsandbytes' two formats, FP4 and NF4 (Dettmers et al., "QLoRA", 2023).
std::vector<float> codebook(bool normal) {
  if (normal) {
    return {-1.0F,      -0.6961928F, -0.52507305F, -0.3949175F, -0.28444138F, -0.18477343F, -0.091050036F, 0.0F,
            0.0795803F, 0.1609302F,  0.2461123F,   0.33791524F, 0.44070983F,  0.562617F,    0.72295684F,   1.0F};
  }
  std::vector<float> values;
  for (const float sign : {1.0F, -1.0F}) {
    for (const float twelfths : {0.0F, 0.0625F, 8.0F, 12.0F, 4.0F, 6.0F, 2.0F, 3.0F})
      values.push_back(sign * twelfths / 12);
  }
  return values;
}

Results matmul_bnb4(Context& c) {
  const int64_t depth = positive(c, "K");
  const int64_t columns = positive(c, "N");
  const int64_t block = positive(c, "block_size");
  if (c[1].type() != Type::kUInt8) invalid("the weights are ", c[1].type(), ", but they must be uint8");

  // Each byte holds two codes, the high bits first.
  const std::vector<float> values = codebook(c.flag("quant_type"));
  std::vector<float> pairs;
  for (int byte = 0; byte < 256; ++byte) pairs.insert(pairs.end(), {values[byte >> 4], values[byte & 15]});
  const Value decoded = reshape(gather(constant({256, 2}, pairs), cast(c[1], Type::kInt32)), {-1});
  const Value scales = reshape(expand(reshape(c.floats(2), {-1, 1}), shape({1, block})), {-1});
  const int64_t count = depth * columns;
  const Value weights = reshape(slice(decoded, 0, 0, count) * slice(scales, 0, 0, count), {columns, depth});
  return matmul(c.floats(0), c.flag("transB", true) ? transpose(weights, {1, 0}) : weights);
}

Value gather_integers(const Context& c, Value indices, int64_t axis) {
  Value stored = c[0];
  const Value scales = c.floats(2);
  Value zero_points = c.optional(3);
  if (stored.type() == Type::kUInt8) {
    const int64_t bits = bits_of(c);
    stored = unpacked(stored, bits, INT64_MAX);
    zero_points = zero_points ? unpacked(zero_points, bits, size_along(scales, -1)) : middle_of_range(bits);
  }
  const Granularity granularity = {c.integer("quantize_axis", 1), positive(c, "block_size", 128)};
  return gather(dequantize(stored, scales, zero_points, granularity), indices, axis);
}

// For float8 and float4 data. Here scales broadcast, and a block of 0 is the whole axis.
Value gather_small_floats(const Context& c, Value indices, int64_t axis) {
  const int64_t blocked = c[0].axis(c.integer("quantize_axis", 1));
  const double block = c.integer("block_size", 128) == 0 ? INT32_MAX : positive(c, "block_size", 128);
  const Value entries = axis == blocked ? indices / block : minimum(indices, size_along(c.floats(2), axis) - 1);
  Value scales = gather(c[2], entries, axis);
  if (axis != blocked) {
    const int64_t moved = blocked < axis ? blocked : blocked + indices.rank() - 1;
    scales = gather(scales, iota(size_along(c[0], blocked)) / block, moved);
  }
  return cast(gather(c[0], indices, axis), scales.type()) * scales;
}

// An index out of range gives zeros.
Results gather_block_quantized(Context& c) {
  const int64_t axis = c[0].axis(c.integer("gather_axis", 0));
  const Value count = size_along(c[0], axis);
  const Value given = cast(c[1], Type::kInt64);
  const Value indices = modulo(given, count);
  const Value rows = (is_integer(c[0].type()) ? gather_integers : gather_small_floats)(c, indices, axis);
  const Value valid = less(given, count) & greater_equal(given, 0 - count);
  return where(with_trailing_axes(valid, c[0].rank() - 1 - axis), rows, 0);
}

const OperatorTable kOperators = {
    {"com.microsoft.GatherBlockQuantized", 1, "bits block_size gather_axis quantize_axis", Wrap::kInFloat32,
     gather_block_quantized},
    {"com.microsoft.MatMulBnb4", 1, "K N block_size quant_type training_mode transB", Wrap::kInFloat32, matmul_bnb4},
    {"com.microsoft.MatMulNBits", 1, "K N accuracy_level bits block_size weight_prepacked", Wrap::kInFloat32,
     matmul_n_bits},
};

}  // namespace
}  // namespace mote::convert
