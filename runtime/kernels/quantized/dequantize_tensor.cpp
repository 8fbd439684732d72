// Expands quantised constants, once at load.
#include "format/contracts/quantized.h"
#include "format/quantized_generated.h"
#include "runtime/core/params.h"

namespace mote {
namespace {

bool is_supported(Type type) { return type >= Type::kUInt8 && type <= Type::kInt32; }

int32_t integer_at(const Tensor& tensor, size_t index) {
  switch (tensor.type) {
    case Type::kUInt8:
      return tensor.as<uint8_t>()[index];
    case Type::kInt8:
      return tensor.as<int8_t>()[index];
    case Type::kUInt16:
      return tensor.as<uint16_t>()[index];
    case Type::kInt16:
      return tensor.as<int16_t>()[index];
    case Type::kInt32:
      return tensor.as<int32_t>()[index];
    default:
      return 0;
  }
}

// The tensor as [outer, length, inner], and how far the scale's index moves along each.
struct Layout {
  size_t outer = 1, length = 1, inner = 1;
  size_t block = 1;
  size_t outer_stride = 0, block_stride = 0, inner_stride = 0;
  size_t scales = 1;
};

Layout layout_of(const Step& step, const fb::Dequantize& params) {
  const Tensor& x = step.in(kDequantize.x);
  const int axis = params.axis();
  if (step.in(kDequantize.scales).count() == 1 || axis >= x.rank) return {.inner = x.count()};
  Layout layout = {x.count(0, axis), x.count(axis, axis + 1), x.count(axis + 1, x.rank)};
  if (params.block() == 0) {
    layout.block_stride = 1;
    layout.scales = layout.length;
  } else {
    layout.block = min<size_t>(params.block(), kMaxTensorBytes);
    layout.inner_stride = 1;
    layout.block_stride = layout.inner;
    layout.outer_stride = ceil_div(layout.length, layout.block) * layout.inner;
    layout.scales = layout.outer * layout.outer_stride;
  }
  return layout;
}

bool prepare(Step& step) {
  const auto* params = checked_params(step, kDequantize);
  if (params == nullptr) return false;
  if (!is_supported(step.in(kDequantize.x).type)) return step.malformed();
  const size_t scales = layout_of(step, *params).scales;
  return step.expect_count(kDequantize.scales, Type::kFloat32, scales) &&
         (!step.has(kDequantize.zero_points) ||
          step.expect_count(kDequantize.zero_points, step.in(kDequantize.x).type, scales)) &&
         step.set_output(0, Type::kFloat32, step.in(kDequantize.x));
}

bool run(const Step& step, uint32_t /*begin*/, uint32_t /*end*/) {
  const Layout layout = layout_of(step, params_of(step, kDequantize));
  const Tensor& stored = step.in(kDequantize.x);
  const Tensor& zero_points = step.in(kDequantize.zero_points);
  const auto* scales = step.in(kDequantize.scales).as<float>();
  auto* out = step.out().as<float>();
  size_t index = 0;
  for (size_t outer = 0; outer < layout.outer; ++outer) {
    for (size_t position = 0; position < layout.length; ++position) {
      size_t group = outer * layout.outer_stride + position / layout.block * layout.block_stride;
      for (size_t inner = 0; inner < layout.inner; ++inner, ++index, group += layout.inner_stride) {
        out[index] =
            (static_cast<float>(integer_at(stored, index)) - static_cast<float>(integer_at(zero_points, group))) *
            scales[group];
      }
    }
  }
  return true;
}

}  // namespace

MOTE_KERNEL(dequantize_tensor_f32, prepare, run);

}  // namespace mote
