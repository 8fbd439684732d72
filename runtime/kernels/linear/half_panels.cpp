// Reads packed weights that are stored as float16 or bfloat16.
#include "format/contracts/linear.h"
#include "runtime/kernels/linear/product.h"
#include "runtime/simd/half.h"

namespace mote {
namespace {

template <Type kType>
MOTE_INLINE void widen(const uint16_t* from, F32x4& left, F32x4& right) {
  if constexpr (kType == Type::kFloat16) return widen_f16(from, left, right);
  left = widen_bf16(load<U16x4>(from));
  right = widen_bf16(load<U16x4>(from + kLanes));
}

template <Type kType>
void read_panels(const Step& step, void* arguments) {
  auto& request = *static_cast<PanelRequest*>(arguments);
  const Tensor& weights = step.in(1);
  const size_t depth = request.depth;
  if (request.task == PanelRequest::Task::kCheck) {
    request.done = weights.type == kType && static_cast<size_t>(weights.dims[1]) == depth;
    return;
  }
  const uint16_t* from = weights.as<uint16_t>() + (request.group * weights.dims[2] + request.column) * depth;
  request.done = true;
  if (request.task == PanelRequest::Task::kMultiplyRow) {
    from += request.first * kPanelWidth;
    accumulate_row(request.row, request.count, request.out, [=](size_t panel, size_t k, F32x4& left, F32x4& right) {
      widen<kType>(from + (panel * depth + k) * kPanelWidth, left, right);
    });
    return;
  }
  const size_t width = request.width;
  uint16_t padded[kPanelWidth] = {};
  for (float *to = request.out, *end = to + depth * kPanelWidth; to != end; to += kPanelWidth, from += width) {
    const uint16_t* row = from;
    if (width < kPanelWidth) {
      for (size_t j = 0; j < width; ++j) padded[j] = from[j];
      row = padded;
    }
    F32x4 left, right;
    widen<kType>(row, left, right);
    store(to, left);
    store(to + kLanes, right);
  }
}

bool prepare(Step&) { return true; }

}  // namespace

MOTE_HELPER(panels_f16, kPanelReader, prepare, read_panels<Type::kFloat16>);
MOTE_HELPER(panels_bf16, kPanelReader, prepare, read_panels<Type::kBFloat16>);

}  // namespace mote
