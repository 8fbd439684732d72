// What conv_i8, depthwise_i8 and dense_i8 share. Their operands are described in format/int8.fbs.
#pragma once

#include "format/contracts/int8.h"
#include "runtime/core/params.h"
#include "runtime/kernels/int8/window.h"
#include "runtime/product/int8/rows.h"

namespace mote::int8 {

inline constexpr size_t kSumBytes = kSumCount * sizeof(int32_t);

// Checks all but the weights' size, and sets the output's shape. Null on failure.
inline const fb::Int8Conv* prepare_layer(Step& step, fb::Int8Layout layout) {
  const auto* params = checked_params<fb::Int8Conv>(step);
  if (params == nullptr || !step.expect(kInt8Conv.biases, Type::kInt32, 1) ||
      !step.expect(kInt8Conv.multipliers, Type::kInt32, 1)) {
    return nullptr;
  }
  const size_t outputs = step.in(kInt8Conv.biases).count();
  const size_t ratios = step.in(kInt8Conv.multipliers).count();
  if (params->range() == nullptr || params->layout() != layout || outputs == 0 || (ratios != 1 && ratios != outputs)) {
    step.malformed();
    return nullptr;
  }
  const bool ok = step.expect_count(kInt8Conv.shifts, Type::kUInt8, ratios) &&
                  prepare_window(step, params->rows(), params->columns(), static_cast<int64_t>(outputs));
  return ok ? params : nullptr;
}

// Checks weights in the layout Rows, whose shape says no more than their size.
inline bool expect_weight_rows(const Step& step, uint64_t rows, uint64_t depth) {
  if (!step.expect(kInt8Conv.weights, Type::kInt8, 1)) return false;
  if (depth > 0 && depth <= kMaxDepth &&
      step.in(kInt8Conv.weights).count() == rows * weight_pitch(static_cast<size_t>(depth)) + kWeightSlack) {
    return true;
  }
  return step.fail("the weights do not fit the channels of the input, %", step.in(kInt8Conv.x));
}

inline Scaling scaling_of(const Step& step, const fb::Int8Conv& params) {
  const Tensor& multipliers = step.in(kInt8Conv.multipliers);
  return {step.in(kInt8Conv.biases).as<int32_t>(), multipliers.as<int32_t>(), step.in(kInt8Conv.shifts).as<uint8_t>(),
          multipliers.dims[0] > 1, range_of(*params.range())};
}

MOTE_INLINE RowWeights row_weights_of(const Step& step, const Scaling& scaling, size_t depth) {
  return {{.data = step.in(kInt8Conv.weights).data,
           .depth = depth,
           .columns = static_cast<size_t>(step.in(kInt8Conv.biases).dims[0]),
           .expanded = step.scratch},
          scaling};
}

}  // namespace mote::int8
