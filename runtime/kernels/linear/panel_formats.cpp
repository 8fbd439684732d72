// The helpers that let float kernels multiply by 16-bit, 8-bit and 4-bit weights, which stay that small in memory.
#include "runtime/kernels/linear/operands.h"

namespace mote {
namespace {

template <class Kind, Type kType, size_t kRowsInElement = 1>
void bind(const Step& step, void* arguments) {
  auto& weights = *static_cast<Weights*>(arguments);
  if (step.in(kPanels.weights).type == kType &&
      static_cast<size_t>(step.in(kPanels.weights).dims[1]) == ceil_div(weights.depth, kRowsInElement)) {
    weights.kernels = &choose<Kind>();
  }
}

template <class Kind, Type kType, size_t kRowsInElement>
void bind_scaled(const Step& step, void* arguments) {
  auto& weights = *static_cast<Weights*>(arguments);
  const Tensor& scales = step.in(kPanels.scales);
  const Tensor& zero_points = step.in(kPanels.zero_points);
  weights.scales = scales.data;
  weights.zero_points = zero_points.data;
  weights.blocks = scales.dims[1];
  weights.bfloat16_scales = scales.type == Type::kBFloat16;
  if ((scales.type == Type::kFloat32 || weights.bfloat16_scales) && scales.rank == 3 &&
      scales.dims[0] == step.in(kPanels.weights).dims[0] && scales.dims[1] > 0 &&
      scales.dims[2] == step.in(kPanels.weights).dims[2] &&
      (!step.has(kPanels.zero_points) || (zero_points.type == Type::kInt8 && zero_points.same_shape(scales)))) {
    bind<Kind, kType, kRowsInElement>(step, arguments);
  }
}

bool prepare(Step& /*step*/) { return true; }

}  // namespace

MOTE_HELPER(panels_f16, kPanelReader, prepare, (bind<Float16Panels, Type::kFloat16>));
MOTE_HELPER(panels_raised_f16, kPanelReader, prepare, (bind<RaisedFloat16Panels, Type::kFloat16>));
MOTE_HELPER(panels_bf16, kPanelReader, prepare, (bind<BFloat16Panels, Type::kBFloat16>));
MOTE_HELPER(panels_i8, kPanelReader, prepare, (bind_scaled<Int8Panels, Type::kInt8, 1>));
MOTE_HELPER(panels_i4, kPanelReader, prepare, (bind_scaled<Int4Panels, Type::kUInt8, 2>));

}  // namespace mote
