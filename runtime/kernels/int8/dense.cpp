// A fully connected layer for one row at a time, where conv_i8 would leave three of its four pixels idle.
#include "format/contracts/int8.h"
#include "runtime/kernels/int8/layer.h"

namespace mote {
namespace int8 {
namespace {

bool prepare(Step& step) {
  const fb::Int8Conv* params = prepare_layer(step, fb::Int8Layout::Rows);
  if (params == nullptr) return false;
  if (params->rows() != nullptr) return step.malformed();
  const auto depth = static_cast<uint64_t>(step.in(kInput).dim_from_end(0));
  step.needs.multiply_adds = step.out().count() * depth;
  return expect_weight_rows(step, step.in(kBiases).count(), depth) && step.reserve(kChannels * sizeof(int32_t));
}

bool run(const Step& step, uint32_t, uint32_t) {
  const Scaling scaling = scaling_of(step, params_of<fb::Int8Conv>(step));
  const Tensor& x = step.in(kInput);
  const auto depth = static_cast<size_t>(x.dim_from_end(0));
  const auto outputs = static_cast<size_t>(step.in(kBiases).dims[0]);
  const auto* weights = step.in(kWeights).as<const int8_t>();
  auto* sums = reinterpret_cast<int32_t*>(step.scratch);

  Block block = {sums, kChannels, step.out().as<int8_t>(), outputs, 1, 0, 0};
  const int8_t* const end = x.as<int8_t>() + x.count();
  for (const int8_t* row = x.as<int8_t>(); row != end; row += depth) {
    for (block.first_channel = 0; block.first_channel < outputs; block.first_channel += kChannels) {
      block.channels = min(kChannels, outputs - block.first_channel);
      multiply_vector(row, weights + block.first_channel * weight_pitch(depth), depth, block.channels, sums);
      requantize_block(scaling, block);
      block.out += block.channels;
    }
  }
  return true;
}

}  // namespace
}  // namespace int8

MOTE_KERNEL(dense_i8, int8::prepare, int8::run);

}  // namespace mote
