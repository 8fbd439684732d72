#include "converter/builders/strips.h"

#include <algorithm>
#include <cmath>

#include "converter/builders/linear.h"
#include "converter/builders/packing.h"
#include "converter/graph/params.h"
#include "format/contracts/quantized.h"
#include "format/linear_generated.h"
#include "format/quantized_generated.h"
#include "runtime/product/strips.h"

namespace mote::convert {
namespace {

// With less, rounding the input and padding the weights cost what integers save.
constexpr size_t kLeastDepth = 64;
constexpr size_t kLeastColumns = 32;
constexpr size_t kLeastBlock = 16;
// A smaller layer takes a microsecond anyway, and so stays exact.
constexpr size_t kLeastWeights = 8 * 1024;
// Any sum times a scale up to this is finite.
constexpr float kLargestScale = 0x1p90F;

Value pack_codes(const CodedMatrix& matrix, const Runs& runs) {
  const size_t strip_size = runs.count * runs.length * matrix.bits;
  const size_t strips = ceil_div(matrix.columns, kStripWidth);
  std::vector<uint16_t> packed(strips * strip_size, 0x8000);
  size_t elements[kStripWidth];
  size_t shifts[kStripWidth];
  for (size_t j = 0; j < kStripWidth; ++j) {
    elements[j] = j / kLanes * matrix.bits / 16 * 8 + j % kLanes * 2;
    shifts[j] = j / kLanes * matrix.bits % 16;
  }
  for (size_t k = 0; k < matrix.depth; ++k) {
    const size_t place = runs.place_of(k);
    const uint8_t* from = &matrix.codes[k * matrix.columns];
    uint16_t* to = &packed[place / 2 * 2 * matrix.bits + place % 2];
    for (size_t column = 0; column < matrix.columns; ++column) {
      const size_t j = column % kStripWidth;
      to[column / kStripWidth * strip_size + elements[j]] ^= from[column] << shifts[j];
    }
  }
  return constant({static_cast<int64_t>(strips), static_cast<int64_t>(strip_size)}, packed);
}

template <class T>
Value by_strips(const std::vector<T>& parameters, const CodedMatrix& matrix) {
  const size_t blocks = ceil_div(matrix.depth, matrix.block);
  const size_t strips = ceil_div(matrix.columns, kStripWidth);
  std::vector<T> packed(strips * blocks * kStripWidth);
  for (size_t block = 0; block < blocks; ++block) {
    for (size_t column = 0; column < matrix.columns; ++column) {
      packed[(column / kStripWidth * blocks + block) * kStripWidth + column % kStripWidth] =
          parameters[(block * matrix.columns + column) % parameters.size()];
    }
  }
  return constant({static_cast<int64_t>(strips), static_cast<int64_t>(blocks), kStripWidth}, packed);
}

}  // namespace

Value strip_dense(const Node& conv, const CodedMatrix& weights) {
  const bool is_coarse = weights.bits == 4 && unpack_params<fb::ConvT>(conv).coarse_input;
  const Runs runs(weights.depth, weights.block, longest_run(is_coarse ? 8 : 16));
  if (weights.depth < kLeastDepth || weights.columns < kLeastColumns || weights.block < kLeastBlock ||
      weights.depth * weights.columns < kLeastWeights || 2 * runs.count * runs.length > 3 * weights.depth ||
      !std::ranges::all_of(weights.scales, [](float scale) { return std::abs(scale) <= kLargestScale; })) {
    return {};
  }
  const bool is_centred =
      std::ranges::all_of(weights.zero_points, [&](int zero) { return zero == 1 << (weights.bits - 1); });
  fb::StripsT params;
  params.depth = static_cast<uint32_t>(weights.depth);
  params.columns = static_cast<uint32_t>(weights.columns);
  params.block = static_cast<uint32_t>(weights.block);
  return emit_in_place_of(conv,
                          make_node(is_coarse           ? slot::dense_w4a8
                                    : weights.bits == 4 ? slot::dense_w4a16
                                                        : slot::dense_w8a16,
                                    {.x = conv.in(kConv.x),
                                     .weights = pack_codes(weights, runs),
                                     .bias = conv.in(kConv.bias),
                                     .scales = in_fewest_bits(by_strips(weights.scales, weights)),
                                     .zero_points = is_centred ? Value() : by_strips(weights.zero_points, weights)},
                                    params));
}

}  // namespace mote::convert
