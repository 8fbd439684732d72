// A fully connected layer for one row at a time, where conv_i8 would leave three of its four pixels idle.
#include "runtime/kernels/int8/layer.h"

namespace mote {
namespace int8 {
namespace {

bool prepare(Step& step) {
  const fb::Int8Conv* params = prepare_layer(step, fb::Int8Layout::Rows);
  if (params == nullptr) return false;
  if (params->rows() != nullptr) return step.malformed();
  const auto depth = static_cast<uint64_t>(step.in(kInt8Conv.x).dim_from_end(0));
  step.needs.multiply_adds = step.out().count() * depth;
  return expect_weight_rows(step, step.in(kInt8Conv.biases).count(), depth) &&
         step.reserve(kChannels * sizeof(int32_t));
}

bool run(const Step& step, uint32_t, uint32_t) {
  const Tensor& x = step.in(kInt8Conv.x);
  const Scaling scaling = scaling_of(step, params_of<fb::Int8Conv>(step));
  const RowWeights weights = row_weights_of(step, scaling, x.dim_from_end(0));
  auto* out = step.out().as<int8_t>();
  for (const int8_t *row = x.as<int8_t>(), *end = row + x.count(); row != end;
       row += weights.depth, out += weights.columns) {
    const void* rows[] = {row};
    multiply_with(kByPixel, {.rows = rows, .row_count = 1}, weights, 0, weights.columns, out);
  }
  return true;
}

}  // namespace
}  // namespace int8

MOTE_KERNEL(dense_i8, int8::prepare, int8::run);

}  // namespace mote
