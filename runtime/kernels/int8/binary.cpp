// The sum and the product of two quantised tensors, which broadcast.
#include "format/contracts/int8.h"
#include "runtime/core/params.h"
#include "runtime/kernels/int8/window.h"

namespace mote {
namespace int8 {
namespace {

// Two of these times a difference of two int8s fit an int32.
constexpr int32_t kMaxWeight = 1 << 22;
// The sums, and room to repeat one element of an operand.
constexpr size_t kScratchBytes = kSumCount * (sizeof(int32_t) + 1);

bool is_weight(int32_t weight) { return weight >= -kMaxWeight && weight <= kMaxWeight; }

bool prepare(Step& step) {
  const auto* params = checked_params<fb::Int8Binary>(step);
  if (params == nullptr || !step.expect(0, Type::kInt8) || !step.expect(1, Type::kInt8)) return false;
  if (params->range() == nullptr || !is_weight(params->a_weight()) || !is_weight(params->b_weight())) {
    return step.malformed();
  }
  Shape shape(step.in(0));
  if (!shape.broadcast(step.in(1))) return step.fail("% and % do not broadcast", step.in(0), step.in(1));
  if (!step.set_output(0, Type::kInt8, shape)) return false;
  for (int index = 0; index < 2; ++index) {
    if (step.in(index).count() == step.out().count()) step.needs.in_place |= 1U << index;
  }
  return step.reserve(kScratchBytes);
}

// Bit i: operand i is repeated along this axis of the output, counted from the end.
int repeated_along(const Step& step, int axis) {
  const int32_t size = step.out().dim_from_end(axis);
  return (step.in(0).dim_from_end(axis) != size ? 1 : 0) | (step.in(1).dim_from_end(axis) != size ? 2 : 0);
}

// The operand's elements for output elements [position, position + count), which lie within one run.
const int8_t* elements_at(const Tensor& operand, const Tensor& out, size_t position, size_t count, int8_t* repeats) {
  size_t offset = 0;
  size_t stride = 1;
  for (int axis = 0; axis < operand.rank; ++axis) {
    const auto size = static_cast<size_t>(out.dim_from_end(axis));
    if (operand.dim_from_end(axis) != 1) {
      offset += position % size * stride;
      stride *= size;
    }
    position /= size;
  }
  if (repeats == nullptr) return operand.as<int8_t>() + offset;
  __builtin_memset(repeats, operand.as<int8_t>()[offset], count);
  return repeats;
}

using Combine = void (*)(const fb::Int8Binary& params, const int8_t* a, const int8_t* b, size_t count, int32_t* sums);

bool run(const Step& step, Combine combine) {
  const auto& params = params_of<fb::Int8Binary>(step);
  const Tensor& out = step.out();
  // A run spans the last axes, for as long as each operand either steps through all of them or through none.
  size_t run_length = 1;
  int repeated = 0;
  for (int axis = 0; axis < out.rank; ++axis) {
    if (out.dim_from_end(axis) == 1) continue;
    if (run_length > 1 && repeated_along(step, axis) != repeated) break;
    repeated = repeated_along(step, axis);
    run_length *= static_cast<size_t>(out.dim_from_end(axis));
  }

  auto* sums = reinterpret_cast<int32_t*>(step.scratch);
  auto* repeats = reinterpret_cast<int8_t*>(sums + kSumCount);
  const size_t total = out.count();
  for (size_t position = 0, count = 0; position < total; position += count) {
    count = min(kSumCount, run_length - position % run_length);
    const int8_t* a = elements_at(step.in(0), out, position, count, (repeated & 1) != 0 ? repeats : nullptr);
    const int8_t* b = elements_at(step.in(1), out, position, count, (repeated & 2) != 0 ? repeats : nullptr);
    combine(params, a, b, count, sums);
    requantize_run(sums, out.as<int8_t>() + position, count, {params.multiplier(), params.shift()},
                   range_of(*params.range()));
  }
  return true;
}

void add(const fb::Int8Binary& params, const int8_t* a, const int8_t* b, size_t count, int32_t* sums) {
  const int32_t bias = -params.a_zero_point() * params.a_weight() - params.b_zero_point() * params.b_weight();
  loops().weighted_sums(a, b, count, params.a_weight(), params.b_weight(), bias, sums);
}

void multiply(const fb::Int8Binary& params, const int8_t* a, const int8_t* b, size_t count, int32_t* __restrict sums) {
  const int8_t a_zero_point = params.a_zero_point();
  const int8_t b_zero_point = params.b_zero_point();
  for (size_t i = 0; i < count; ++i) sums[i] = (a[i] - a_zero_point) * (b[i] - b_zero_point);
}

bool run_add(const Step& step, uint32_t, uint32_t) { return run(step, add); }
bool run_multiply(const Step& step, uint32_t, uint32_t) { return run(step, multiply); }

}  // namespace
}  // namespace int8

MOTE_KERNEL(add_scaled_i8, int8::prepare, int8::run_add);
MOTE_KERNEL(mul_scaled_i8, int8::prepare, int8::run_multiply);

}  // namespace mote
