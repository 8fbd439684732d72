#include "format/contracts/state.h"
#include "format/movement_generated.h"
#include "runtime/core/params.h"
#include "runtime/kernels/movement/strided.h"

namespace mote {
namespace {

int64_t start_of(const Step& step, int axis, size_t row) {
  const Tensor& starts = step.in(kExtend.starts);
  return step.has(kExtend.starts) ? starts.as<int64_t>()[row % starts.count()] : step.in(kExtend.past).dims[axis];
}

size_t rows_of(const Tensor& cache, int axis) { return cache.rank > 1 ? cache.dims[axis == 0 ? 1 : 0] : 1; }

bool prepare(Step& step) {
  const auto* params = checked_params(step, kExtend);
  const Tensor& past = step.in(kExtend.past);
  if (params == nullptr || !step.expect(kExtend.fresh, past.type)) return false;
  const int axis = params->axis();
  if (axis >= past.rank) return step.fail("axis % is out of range for shape %", axis, past);
  Tensor fresh = step.in(kExtend.fresh);
  const int64_t added = fresh.dims[axis];
  fresh.dims[axis] = past.dims[axis];
  if (!fresh.same_shape(past))
    return step.fail("shapes % and % do not join along axis %", past, step.in(kExtend.fresh), axis);

  Shape shape = past;
  shape.dims[axis] += added;
  step.needs.extends = axis == 0;
  if (step.has(kExtend.starts)) {
    const size_t count = step.in(kExtend.starts).count() == 1 ? 1 : rows_of(past, axis);
    if (!step.expect_count(kExtend.starts, Type::kInt64, count) ||
        !step.expect_count(kExtend.length, Type::kInt64, 1) || !step.read(kExtend.starts) ||
        !step.read(kExtend.length)) {
      return false;
    }
    const int64_t length = shape.dims[axis] = *step.in(kExtend.length).as<int64_t>();
    step.needs.extends &= count != 0;
    for (size_t row = 0; row < count; ++row) {
      const int64_t start = start_of(step, axis, row);
      if (start < 0 || start > past.dims[axis] || start + added > length) {
        return step.fail("the sequence lengths put % new entries at % in a cache of %, which is to hold %", added,
                         start, past.dims[axis], length);
      }
      step.needs.extends &= start == past.dims[axis];
    }
  }
  return step.set_output(0, past.type, shape);
}

bool run(const Step& step, uint32_t, uint32_t) {
  const Tensor& past = step.in(kExtend.past);
  const Tensor& fresh = step.in(kExtend.fresh);
  const Tensor& out = step.out();
  const int axis = params_of(step, kExtend).axis();
  const size_t entry_bytes = out.count(axis + 1, out.rank) * size_of(out.type);
  // A line is a run of entries that share a start. Along the first axis, the rows' lines are interleaved.
  const bool interleaves = axis == 0 && step.in(kExtend.starts).count() > 1;
  const size_t lines = interleaves ? rows_of(out, axis) : out.count(0, axis);
  const size_t bytes = interleaves ? entry_bytes / lines : entry_bytes;
  for (size_t line = 0; line < lines; ++line) {
    const auto first_of = [&](const Tensor& tensor) {
      return tensor.as<uint8_t>() + line * bytes * (interleaves ? 1 : static_cast<size_t>(tensor.dims[axis]));
    };
    uint8_t* to = first_of(out);
    const auto put = [&](const uint8_t* from, size_t entries) {
      const size_t together = interleaves ? 1 : entries;
      for (size_t at = 0; at < entries && from != to; at += together) {
        if (from != nullptr) {
          copy_bytes(to + at * entry_bytes, from + at * entry_bytes, together * bytes);
        } else {
          __builtin_memset(to + at * entry_bytes, 0, together * bytes);
        }
      }
      to += entries * entry_bytes;
    };
    const auto start = static_cast<size_t>(start_of(step, axis, axis == 0 ? line : line / out.count(1, axis)));
    put(first_of(past), start);
    put(first_of(fresh), static_cast<size_t>(fresh.dims[axis]));
    put(nullptr, static_cast<size_t>(out.dims[axis] - fresh.dims[axis]) - start);
  }
  return true;
}

}  // namespace

MOTE_KERNEL(extend, prepare, run);

}  // namespace mote
