// Cuts a band of rows from a tensor, and slides a window of rows along one.
#include "format/contracts/bands.h"

#include "format/bands_generated.h"
#include "runtime/core/params.h"

namespace mote {
namespace {

// A tensor as [outer, rows, bytes of a row].
struct Stack {
  Stack(const Tensor& x, int axis)
      : outer(x.count(0, axis)),
        row_bytes(x.count(axis + 1, x.rank) * size_of(x.type)),
        bytes(x.dims[axis] * row_bytes) {}

  size_t outer;
  size_t row_bytes;
  size_t bytes;
};

// `to` is not above `from`, if they overlap. A board's C library may move a byte at a time.
void move_down(uint8_t* to, const uint8_t* from, size_t count) {
  using Words = uint32_t __attribute__((vector_size(16), aligned(4), may_alias));
  if (to == from) return;
  if ((reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from)) % alignof(Words) == 0) {
    for (; count >= sizeof(Words); count -= sizeof(Words), to += sizeof(Words), from += sizeof(Words)) {
      const Words words = *reinterpret_cast<const Words*>(from);
      *reinterpret_cast<Words*>(to) = words;
    }
  }
  if (count != 0) __builtin_memmove(to, from, count);
}

// Null unless x has the axis, and the rows up to `first` + `count`.
const fb::Band* checked_band(const Step& step) {
  const auto* band = checked_params(step, kTakeRows);
  const Tensor& x = step.in(kTakeRows.x);
  if (band == nullptr) return nullptr;
  if (band->axis() < x.rank && band->first() >= 0 && band->count() >= 0 &&
      band->count() <= x.dims[band->axis()] - band->first()) {
    return band;
  }
  step.malformed();
  return nullptr;
}

bool prepare_take(Step& step) {
  const fb::Band* band = checked_band(step);
  if (band == nullptr) return false;
  const Tensor& x = step.in(kTakeRows.x);
  const Stack stack(x, band->axis());
  step.needs.is_view = stack.outer == 1;
  if (step.needs.is_view) step.needs.view_offset = static_cast<uint32_t>(band->first() * stack.row_bytes);
  Shape shape = x;
  shape.dims[band->axis()] = band->count();
  return step.set_output(0, x.type, shape);
}

bool prepare_append(Step& step) {
  const fb::Band* band = checked_band(step);
  const Tensor& x = step.in(kAppendRows.x);
  if (band == nullptr || !step.expect(kAppendRows.fresh, x.type, x.rank)) return false;
  Tensor fresh = step.in(kAppendRows.fresh);
  Shape shape = x;
  shape.dims[band->axis()] += int64_t{fresh.dims[band->axis()]} - band->first();
  fresh.dims[band->axis()] = x.dims[band->axis()];
  if (!fresh.same_shape(x)) return step.fail("the rows % do not continue %", step.in(kAppendRows.fresh), x);
  step.needs.resizes = true;
  if (Stack(x, band->axis()).outer == 1) step.needs.in_place = input_set(kAppendRows.x);
  return step.set_output(0, x.type, shape);
}

// To take_rows, the fresh rows are absent.
bool run(const Step& step, uint32_t, uint32_t) {
  const auto& band = params_of(step, kAppendRows);
  const Tensor& x = step.in(kAppendRows.x);
  const Tensor& fresh = step.in(kAppendRows.fresh);
  const Stack from(x, band.axis());
  const Stack to(step.out(), band.axis());
  const size_t skipped = band.first() * from.row_bytes;
  const size_t kept = min(from.bytes - skipped, to.bytes);
  for (size_t index = 0; index < to.outer; ++index) {
    uint8_t* out = step.out().as<uint8_t>() + index * to.bytes;
    move_down(out, x.as<uint8_t>() + index * from.bytes + skipped, kept);
    if (kept != to.bytes) move_down(out + kept, fresh.as<uint8_t>() + index * (to.bytes - kept), to.bytes - kept);
  }
  return true;
}

bool prepare_resume(Step& step) {
  const fb::Band* band = checked_band(step);
  const Tensor& x = step.in(kResumeRows.x);
  if (band == nullptr || !step.expect_count(kResumeRows.started, Type::kBool, 1) ||
      !step.expect(kResumeRows.first, x.type))
    return false;
  Tensor first = step.in(kResumeRows.first);
  if (first.dims[band->axis()] == 1) first.dims[band->axis()] = x.dims[band->axis()];
  step.needs.in_place = input_set(kResumeRows.x);
  return first.same_shape(x) ? step.set_output(0, x.type, x) : step.malformed();
}

bool run_resume(const Step& step, uint32_t, uint32_t) {
  const Tensor& out = step.out();
  if (*step.in(kResumeRows.started).as<uint8_t>() != 0) {
    move_down(out.as<uint8_t>(), step.in(kResumeRows.x).as<uint8_t>(), out.bytes());
    return true;
  }
  const int axis = params_of(step, kResumeRows).axis();
  const Stack from(step.in(kResumeRows.first), axis);
  const Stack to(out, axis);
  for (size_t at = 0; at < to.outer * to.bytes; at += from.bytes) {
    move_down(out.as<uint8_t>() + at, step.in(kResumeRows.first).as<uint8_t>() + at / to.bytes * from.bytes,
              from.bytes);
  }
  return true;
}

}  // namespace

MOTE_KERNEL(resume_rows, prepare_resume, run_resume);
MOTE_KERNEL(take_rows, prepare_take, run);
MOTE_KERNEL(append_rows, prepare_append, run);

}  // namespace mote
