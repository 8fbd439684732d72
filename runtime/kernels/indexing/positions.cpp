// Kernels that turn coordinates and masks into the int64 positions that gather and scatter take.
#include "format/contracts/indexing.h"
#include "runtime/core/step.h"

namespace mote {
namespace {

bool prepare_flatten(Step& step) {
  const Tensor& coordinates = step.in(kFlattenIndices.coordinates);
  if (!step.expect(kFlattenIndices.coordinates, Type::kInt64) ||
      !step.expect_count(kFlattenIndices.sizes, Type::kInt64, coordinates.dim_from_end(0)))
    return false;
  if (coordinates.rank == 0) return step.malformed();
  Shape shape = coordinates;
  shape.dims[--shape.rank] = 0;
  return step.set_output(0, Type::kInt64, shape);
}

bool run_flatten(const Step& step, uint32_t, uint32_t) {
  const int64_t* coordinate = step.in(kFlattenIndices.coordinates).as<const int64_t>();
  const int64_t* sizes = step.in(kFlattenIndices.sizes).as<const int64_t>();
  const size_t depth = step.in(kFlattenIndices.sizes).count();
  auto* out = step.out().as<uint64_t>();
  const size_t count = step.out().count();
  if (depth == 0) __builtin_memset(out, 0, count * sizeof *out);
  for (size_t axis = 0; axis < depth; ++axis) {
    const auto size = static_cast<uint64_t>(sizes[axis]);
    for (size_t i = 0; i < count; ++i) {
      auto index = static_cast<uint64_t>(coordinate[i * depth + axis]);
      if (index >= size && (index += size) >= size) {
        return step.fail("index % is out of range for an axis of length %", coordinate[i * depth + axis], size);
      }
      out[i] = axis == 0 ? index : out[i] * size + index;
    }
  }
  return true;
}

bool prepare_true_positions(Step& step) {
  if (!step.expect(0, Type::kBool, 1) || !step.read(0)) return false;
  const uint8_t* mask = step.in(0).as<const uint8_t>();
  int32_t count = 0;
  for (int32_t i = 0; i < step.in(0).dims[0]; ++i) count += mask[i] != 0;
  return step.set_output(0, Type::kInt64, Shape().push(count));
}

bool run_true_positions(const Step& step, uint32_t, uint32_t) {
  const uint8_t* mask = step.in(0).as<const uint8_t>();
  int64_t* out = step.out().as<int64_t>();
  const int64_t* end = out + step.out().dims[0];
  // Each position is written, and kept only if true, since a branch would be mispredicted.
  for (int32_t i = 0, length = step.in(0).dims[0]; i < length && out != end; ++i) {
    *out = i;
    out += mask[i] != 0;
  }
  return true;
}

}  // namespace

MOTE_KERNEL(flatten_indices, prepare_flatten, run_flatten);
MOTE_KERNEL(true_positions, prepare_true_positions, run_true_positions);

}  // namespace mote
