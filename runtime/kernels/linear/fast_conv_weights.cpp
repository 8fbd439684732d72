// Derives the weights of fast_conv_f32 from packed ones. The result is [points, panels, rows,
// channels * 8], where `rows` is the kernel's height unless that is transformed too. It is empty when the model is to
// be deterministic or frugal.
#include "runtime/kernels/linear/operands.h"
#include "runtime/product/toom_cook.h"

namespace mote {
namespace {

bool prepare(Step& step) {
  const auto* params = checked_params(step, kFastConvWeights);
  if (params == nullptr) return false;
  const int64_t height = params->kernel_height();
  const int64_t width = params->kernel_width();
  const ToomCook* method = ToomCook::of_width(width);
  const int64_t channels = params->channels();
  if (method == nullptr || height < 1 || channels < 0 || height * channels > INT32_MAX / width ||
      (params->nested() && (height != 3 || width != 3))) {
    return step.malformed();
  }
  const auto points = static_cast<int64_t>(method->points);
  const int64_t line = channels * int64_t{kPanelWidth};
  const bool wanted = !step.settings->deterministic && !step.settings->frugal;
  const int64_t panels = wanted ? ceil_div<int64_t>(step.in(kFastConvWeights.weights).dims[2], kPanelWidth) : 0;
  Shape shape;
  shape.push(params->nested() ? points * points : points).push(panels).push(params->nested() ? 1 : height).push(line);
  if (!step.set_output(0, Type::kFloat32, shape) || !prepare_weights(step, 1, height * width * channels)) return false;
  step.needs.tiles = static_cast<uint32_t>(max<int64_t>(panels, 1));
  return !params->nested() || !wanted || step.reserve(height * points * line * sizeof(float));
}

bool run(const Step& step, uint32_t begin, uint32_t end) {
  const auto& params = params_of(step, kFastConvWeights);
  const size_t height = params.kernel_height();
  const size_t width = params.kernel_width();
  const ToomCook& method = *ToomCook::of_width(width);
  const Tensor& out = step.out();
  const size_t line = out.dims[3];
  const size_t point_step = out.count(1, 4);
  uint8_t* scratch = step.scratch;
  const Weights weights = weights_of(step, height * width * params.channels(), scratch);
  auto* across = take<float>(scratch, 0);
  for (size_t index = begin; index < end; ++index) {
    const size_t column = index * kPanelWidth;
    const auto* panel = static_cast<const float*>(
        weights.kernels->read_panel(weights, column, min(kPanelWidth, weights.columns - column)));
    float* to = out.as<float>() + index * out.count(2, 4);
    for (size_t row = 0; row < height; ++row) {
      const float* taps = panel + row * width * line;
      if (params.nested()) {
        method.weights(taps, line, across + row * method.points * line, line, line);
      } else {
        method.weights(taps, line, to + row * line, point_step, line);
      }
    }
    for (size_t point = 0; params.nested() && point < method.points; ++point) {
      method.weights(across + point * line, method.points * line, to + point * point_step, method.points * point_step,
                     line);
    }
  }
  return true;
}

}  // namespace

MOTE_KERNEL(fast_conv_weights_f32, prepare, run);

}  // namespace mote
