// Negative amounts crop first, so reflection and wrapping see only what is left.
#include "format/contracts/indexing.h"
#include "format/sampling_generated.h"
#include "runtime/core/params.h"
#include "runtime/kernels/movement/strided.h"

namespace mote {
namespace {

// Output index `first` shows input index `skipped`, and so on for `kept` indices.
struct AxisMap {
  AxisMap() = default;
  AxisMap(const Step& step, int axis) {
    const int64_t* amounts = step.in(kPad.amounts).as<const int64_t>();
    const auto before = static_cast<int32_t>(amounts[axis]);
    const auto after = static_cast<int32_t>(amounts[axis + step.in(kPad.x).rank]);
    first = max(before, 0);
    skipped = max(-before, 0);
    const int32_t end = step.in(kPad.x).dims[axis] + min(after, 0);
    kept = end > skipped ? end - skipped : 0;
    is_whole = before == 0 && after == 0;
  }

  // The input index that an output index shows, or -1 for the fill.
  int32_t source(int32_t index, fb::PadMode mode) const {
    index -= first;
    if (index >= 0 && index < kept) return skipped + index;
    if (mode == fb::PadMode::Constant) return -1;
    if (mode == fb::PadMode::Edge || kept == 1) return skipped + (index < 0 ? 0 : kept - 1);
    if (mode == fb::PadMode::Wrap) return skipped + (index < 0 ? kept - 1 - ~index % kept : index % kept);
    const int32_t distance = index < 0 ? -index : index;
    if (distance - (kept - 1) < kept)
      return skipped + (distance < kept ? distance : (kept - 1) - (distance - (kept - 1)));
    const int32_t rest = distance % (kept - 1);
    return skipped + (distance / (kept - 1) % 2 == 0 ? rest : kept - 1 - rest);
  }

  int32_t first = 0;
  int32_t skipped = 0;
  int32_t kept = 0;
  bool is_whole = true;
};

bool prepare(Step& step) {
  const auto* params = checked_params(step, kPad);
  const Tensor& x = step.in(kPad.x);
  if (params == nullptr || !step.expect_count(kPad.amounts, Type::kInt64, size_t{2} * x.rank) ||
      !step.read(kPad.amounts))
    return false;
  if (step.has(kPad.fill) && !step.expect_count(kPad.fill, x.type, 1)) return false;
  if (x.rank == 0) return step.malformed();
  constexpr auto kLimit = static_cast<int64_t>(kMaxTensorBytes);
  Shape shape = x;
  for (int axis = 0; axis < x.rank; ++axis) {
    const int64_t before = step.in(kPad.amounts).as<const int64_t>()[axis];
    const int64_t after = step.in(kPad.amounts).as<const int64_t>()[axis + x.rank];
    const bool in_range = min(before, after) >= -kLimit && max(before, after) <= kLimit;
    if (in_range) shape.dims[axis] += before + after;
    if (!in_range || shape.dims[axis] < 0 ||
        (params->mode() != fb::PadMode::Constant && shape.dims[axis] > 0 && AxisMap(step, axis).kept == 0)) {
      return step.fail("axis % of % cannot be padded by % and %", axis, x, before, after);
    }
  }
  return step.set_output(0, x.type, shape);
}

class Padder {
 public:
  explicit Padder(const Step& step)
      : x_(step.in(kPad.x)),
        output_(step.out()),
        mode_(params_of(step, kPad).mode()),
        fill_(step.has(kPad.fill) ? step.in(kPad.fill).as<const uint8_t>() : kZeros) {
    for (int axis = 0; axis < x_.rank; ++axis) {
      maps_[axis] = AxisMap(step, axis);
      in_strides_[axis] = x_.count(axis + 1, x_.rank) * size_of(x_.type);
      out_strides_[axis] = output_.count(axis + 1, x_.rank) * size_of(x_.type);
      if (!maps_[axis].is_whole) last_padded_ = axis;
    }
  }

  // Writes the part of the output that `axis` and later axes span.
  void write(int axis, size_t from, uint8_t* out) const {
    const AxisMap& map = maps_[axis];
    const int32_t length = output_.dims[axis];
    for (int32_t index = 0, span = 0; index < length; index += span, out += span * out_strides_[axis]) {
      const int32_t source = map.source(index, mode_);
      span = 1;
      if (source < 0) {
        span = (index < map.first ? min(map.first, length) : length) - index;
        repeat_bytes(out, fill_, size_of(x_.type), span * out_strides_[axis]);
      } else if (axis < last_padded_) {
        write(axis + 1, from + source * in_strides_[axis], out);
      } else {
        if (index == map.first) span = map.kept;
        copy_bytes(out, x_.as<const uint8_t>() + from + source * in_strides_[axis], span * out_strides_[axis]);
      }
    }
  }

 private:
  alignas(8) static constexpr uint8_t kZeros[8] = {};

  const Tensor& x_;
  const Tensor& output_;
  fb::PadMode mode_;
  const uint8_t* fill_;
  // Later axes are copied whole.
  int last_padded_ = 0;
  AxisMap maps_[kMaxRank];
  size_t in_strides_[kMaxRank] = {};
  size_t out_strides_[kMaxRank] = {};
};

bool run(const Step& step, uint32_t, uint32_t) {
  Padder(step).write(0, 0, step.out().as<uint8_t>());
  return true;
}

}  // namespace

MOTE_KERNEL(pad, prepare, run);

}  // namespace mote
