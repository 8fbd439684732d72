#include "runtime/core/step.h"

namespace mote {

constinit const Tensor Step::kAbsent;

bool Step::expect(int index, Type type, int rank) const {
  const Tensor& tensor = in(index);
  if (tensor.type != type) return fail("expected an operand of type % but found %", type, tensor.type);
  if (rank >= 0 && tensor.rank != rank) return fail("expected an operand of rank % but found shape %", rank, tensor);
  return true;
}

bool Step::expect_count(int index, Type type, size_t count) const {
  if (!expect(index, type)) return false;
  return in(index).count() == count || fail("expected an operand of % elements but found shape %", count, in(index));
}

bool Step::expect_widened(Type type) {
  if (widen == nullptr) return expect(0, type);
  const bool is_cast = widen->types[0] == type && widen->types[2] == Type::kUndefined;
  // The widened copy obeys the size limit too.
  return is_cast && Shape(in(0)).fits(type) ? expect(0, widen->types[1]) : malformed();
}

bool Step::read(int index) {
  if (!has(index) || (readable_inputs >> index & 1) == 0) return malformed();
  read_inputs |= 1U << index;
  return true;
}

bool Step::set_output(int index, Type type, const Shape& shape) {
  if (index >= output_count || outputs[index]->type != type) return malformed();
  if (shape.rank > kMaxRank) return fail("the result has rank %, beyond the limit of %", shape.rank, kMaxRank);
  if (!shape.fits(type)) return fail("the result's shape % is negative or beyond the limit of 2 GiB a tensor", shape);
  Tensor& tensor = *outputs[index];
  tensor.rank = static_cast<uint8_t>(shape.rank);
  for (int axis = 0; axis < kMaxRank; ++axis) {
    tensor.dims[axis] = axis < shape.rank ? static_cast<int32_t>(shape.dims[axis]) : 0;
  }
  shaped_outputs |= 1U << index;
  return true;
}

bool Step::reserve(uint64_t bytes) {
  if (bytes > kMaxTensorBytes - needs.scratch_bytes) return fail("it needs more than the limit of 2 GiB of scratch");
  needs.scratch_bytes += round_up<uint32_t>(static_cast<uint32_t>(bytes), 16);
  return true;
}

const Slot* Step::expect_helper(int index, uint8_t interface) {
  if (index >= helper_count || helper(index).role != Role::kHelper || helper(index).interface != interface) {
    malformed();
    return nullptr;
  }
  const Slot& slot = helper(index);
  return slot.prepare == nullptr || slot.prepare(*this) ? &slot : nullptr;
}

bool prepare_step(const Slot& kernel, Step& step) {
  step.needs = {};
  step.read_inputs = 0;
  step.shaped_outputs = 0;
  if (!kernel.prepare(step)) return false;
  if (kernel.overwrites != Overwrites::kAny) step.needs.in_place &= kernel.overwrites != Overwrites::kNothing ? 1 : 0;
  return step.shaped_outputs + 1 == 1U << step.output_count || step.malformed();
}

}  // namespace mote
