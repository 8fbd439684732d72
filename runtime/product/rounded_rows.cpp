#include "runtime/product/table.h"
#include "runtime/simd/bytes.h"

namespace mote {
namespace {

constexpr float kZeros[int8::kChannels] = {};

// Returns what one unit stands for: NaN, if the row is not finite.
float round_row(const float* row, size_t depth, int8_t* to) {
  // As integers, a NaN is larger than an infinity, and that than any number. The least keeps the inverse finite.
  uint32_t largest = bit_cast<uint32_t>(0x1p-110F);
#pragma GCC unroll 4
  for (size_t k = 0; k < depth; ++k) largest = max(largest, bit_cast<uint32_t>(row[k]) & 0x7fffffffU);
  const float range = largest < bit_cast<uint32_t>(kInfinity) ? bit_cast<float>(largest) : kNaN;
  const float inverse = 127 / range;
#pragma GCC unroll 4
  for (size_t k = 0; k < depth; ++k) to[k] = static_cast<int8_t>(bit_cast<uint32_t>(row[k] * inverse + kRounder));
  return range / 127;
}

size_t stream(const Product& product, const Weights& weights, size_t begin, size_t end, void* out) {
  auto* sums = static_cast<int32_t*>(weights.expanded);
  auto* rounded = reinterpret_cast<int8_t*>(sums + int8::kChannels);
  for (size_t row = 0; row < product.row_count; ++row) {
    const float unit = round_row(product.row<float>(row), weights.depth, rounded);
    float* to = static_cast<float*>(out) + row * product.out_stride;
    for (size_t column = begin; column < end; column += int8::kChannels, to += int8::kChannels) {
      const size_t count = min(int8::kChannels, end - column);
      int8::loops().multiply_vector(rounded, weights.as<int8_t>() + column * int8::weight_pitch(weights.depth),
                                    weights.depth, count, sums);
      const float* scales = static_cast<const float*>(weights.scales) + column;
      const float* bias = weights.bias != nullptr ? weights.bias + column : kZeros;
      size_t j = 0;
      for (; j + kLanes <= count; j += kLanes) {
        const I32x4 totals = {sums[j], sums[j + 1], sums[j + 2], sums[j + 3]};
        store(to + j, as_floats(totals) * load(scales + j) * unit + load(bias + j));
      }
      for (; j < count; ++j) to[j] = static_cast<float>(sums[j]) * scales[j] * unit + bias[j];
    }
  }
  return end;
}

}  // namespace

constinit const Int8Rows kRoundedInt8Rows = {{1, sizeof(float), UINT8_MAX, nullptr, stream, nullptr, nullptr}};

}  // namespace mote
