#include "format/contracts/movement.h"
#include "format/movement_generated.h"
#include "runtime/core/params.h"
#include "runtime/kernels/movement/strided.h"

namespace mote {
namespace {

// x, int32 or int64 indices -> as ONNX's Gather
bool prepare_gather(Step& step) {
  const auto* params = checked_params(step, kGather);
  if (params == nullptr) return false;
  const Tensor& x = step.in(kGather.x);
  const Tensor& indices = step.in(kGather.indices);
  if (params->axis() >= x.rank) return step.fail("axis % is out of range for shape %", params->axis(), x);
  if (indices.type != Type::kInt32 && !step.expect(kGather.indices, Type::kInt64)) return false;
  Shape shape;
  for (int axis = 0; axis < x.rank; ++axis) {
    if (axis != params->axis()) {
      shape.push(x.dims[axis]);
      continue;
    }
    for (int inner = 0; inner < indices.rank; ++inner) shape.push(indices.dims[inner]);
  }
  return step.set_output(0, x.type, shape);
}

// A run of indices, each of which picks an entry of `bytes`. The i-th finds it at index * stride + i * drift.
struct Picks {
  const Tensor& indices;
  size_t count;
  uint32_t length;
  size_t bytes;
  size_t stride;
  size_t drift;
};

// Returns how many indices were in range. kBytes is 0 for entries of any other size.
template <size_t kBytes>
size_t pick_entries(const Picks& picks, const int32_t* index, const uint8_t* from, uint8_t* to) {
  const auto [indices, count, length, bytes, stride, drift] = picks;
  // An int64 is in range only if its high word repeats the sign of its low one. An int32 is its own high word.
  const size_t high = indices.type == Type::kInt64 ? 1 : 0;
  const int sign_shift = high != 0 ? 0 : 31;
  for (size_t i = 0; i < count; ++i, index += 1 + high, to += bytes) {
    const auto low = load<int32_t>(index);
    const uint32_t place = static_cast<uint32_t>(low) + (length & static_cast<uint32_t>(low >> 31));
    if (place >= length || load<int32_t>(index + high) >> sign_shift != low >> 31) return i;
    if constexpr (kBytes == 0) {
      copy_bytes(to, from + place * stride + i * drift, bytes);
    } else {
      __builtin_memcpy(to, from + place * stride + i * drift, kBytes);
    }
  }
  return count;
}

// Starts at index number `first`.
bool pick(const Step& step, const Picks& picks, size_t first, const uint8_t* from, uint8_t* to) {
  const Tensor& indices = picks.indices;
  const auto function = picks.bytes == 4   ? pick_entries<4>
                        : picks.bytes == 8 ? pick_entries<8>
                        : picks.bytes == 2 ? pick_entries<2>
                        : picks.bytes == 1 ? pick_entries<1>
                                           : pick_entries<0>;
  const bool is_wide = indices.type == Type::kInt64;
  const size_t done = function(picks, indices.as<int32_t>() + first * (is_wide ? 2 : 1), from, to);
  if (done == picks.count) return true;
  const int64_t index = is_wide ? indices.as<int64_t>()[first + done] : indices.as<int32_t>()[first + done];
  return step.fail("index % is out of range for an axis of length %", index, picks.length);
}

bool run_gather(const Step& step, uint32_t, uint32_t) {
  const Tensor& x = step.in(kGather.x);
  const Tensor& indices = step.in(kGather.indices);
  const int axis = params_of(step, kGather).axis();
  const size_t bytes = x.count(axis + 1, x.rank) * size_of(x.type);
  const Picks picks = {indices, indices.count(), static_cast<uint32_t>(x.dims[axis]), bytes, bytes, 0};
  for (size_t row = 0, rows = x.count(0, axis); row < rows; ++row) {
    uint8_t* to = step.out().as<uint8_t>() + row * picks.count * bytes;
    if (!pick(step, picks, 0, x.as<uint8_t>() + row * picks.length * bytes, to)) return false;
  }
  return true;
}

bool prepare_elements(Step& step) {
  const auto* params = checked_params(step, kGatherElements);
  const Tensor& x = step.in(kGatherElements.x);
  const Tensor& indices = step.in(kGatherElements.indices);
  if (params == nullptr) return false;
  if (params->axis() >= x.rank) return step.malformed();
  if (!step.expect(kGatherElements.indices, indices.type == Type::kInt32 ? Type::kInt32 : Type::kInt64, x.rank))
    return false;
  for (int axis = 0; axis < x.rank; ++axis) {
    if (axis != params->axis() && indices.dims[axis] > x.dims[axis]) {
      return step.fail("the indices are longer than the data along axis %", axis);
    }
  }
  return step.set_output(0, x.type, indices);
}

bool run_elements(const Step& step, uint32_t, uint32_t) {
  const Tensor& x = step.in(kGatherElements.x);
  const Tensor& indices = step.in(kGatherElements.indices);
  const int axis = params_of(step, kGatherElements).axis();
  const int last = x.rank - 1;
  const size_t size = size_of(x.type);
  size_t strides[kMaxRank];
  for (int each = 0; each <= last; ++each) strides[each] = each == axis ? 0 : x.count(each + 1, x.rank) * size;
  const Picks picks = {indices, static_cast<size_t>(indices.dims[last]), static_cast<uint32_t>(x.dims[axis]),
                       size,    x.count(axis + 1, x.rank) * size,        strides[last]};
  int32_t coordinates[kMaxRank] = {};
  for (size_t first = 0, offset = 0, total = indices.count(); first < total; first += picks.count) {
    if (!pick(step, picks, first, x.as<uint8_t>() + offset, step.out().as<uint8_t>() + first * size)) return false;
    for (int each = last - 1; each >= 0; --each) {
      offset += strides[each];
      if (++coordinates[each] < indices.dims[each]) break;
      offset -= strides[each] * static_cast<size_t>(coordinates[each]);
      coordinates[each] = 0;
    }
  }
  return true;
}

// int64 count -> int64 [count]: 0, 1, 2...
bool prepare_iota(Step& step) {
  return step.expect_count(0, Type::kInt64, 1) && step.read(0) &&
         step.set_output(0, Type::kInt64, Shape().push(max<int64_t>(*step.in(0).as<int64_t>(), 0)));
}

bool run_iota(const Step& step, uint32_t, uint32_t) {
  for (int32_t index = 0; index < step.out().dims[0]; ++index) step.out().as<int64_t>()[index] = index;
  return true;
}

}  // namespace

MOTE_KERNEL(gather, prepare_gather, run_gather);
MOTE_KERNEL(gather_elements, prepare_elements, run_elements);
MOTE_KERNEL(iota, prepare_iota, run_iota);

}  // namespace mote
