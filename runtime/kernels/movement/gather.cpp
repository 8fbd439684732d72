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

// Returns the first index that is out of range, or null. kBytes is 0 for entries of any other size.
template <class Index, size_t kBytes>
MOTE_NOINLINE const Index* pick_entries(const Picks& picks, const Index* index, const uint8_t* from, uint8_t* to) {
  const auto [indices, count, length, bytes, stride, drift] = picks;
  for (const Index* end = index + count; index != end; ++index, from += drift, to += kBytes != 0 ? kBytes : bytes) {
    auto place = static_cast<uint64_t>(int64_t{*index});
    if (__builtin_expect(place >= length, 0) && (place += length) >= length) return index;
    if constexpr (kBytes == 0) {
      copy_bytes(to, from + static_cast<size_t>(place) * stride, bytes);
    } else {
      __builtin_memcpy(to, from + static_cast<size_t>(place) * stride, kBytes);
    }
  }
  return nullptr;
}

template <class Index>
bool pick_by(const Step& step, const Picks& picks, const Index* index, const uint8_t* from, uint8_t* to) {
  const Index* wrong = picks.bytes == 4   ? pick_entries<Index, 4>(picks, index, from, to)
                       : picks.bytes == 8 ? pick_entries<Index, 8>(picks, index, from, to)
                       : picks.bytes == 1 ? pick_entries<Index, 1>(picks, index, from, to)
                                          : pick_entries<Index, 0>(picks, index, from, to);
  return wrong == nullptr ||
         step.fail("index % is out of range for an axis of length %", int64_t{*wrong}, picks.length);
}

// Starts at index number `first`.
bool pick(const Step& step, const Picks& picks, size_t first, const uint8_t* from, uint8_t* to) {
  const Tensor& indices = picks.indices;
  return indices.type == Type::kInt32 ? pick_by(step, picks, indices.as<const int32_t>() + first, from, to)
                                      : pick_by(step, picks, indices.as<const int64_t>() + first, from, to);
}

bool run_gather(const Step& step, uint32_t, uint32_t) {
  const Tensor& x = step.in(kGather.x);
  const Tensor& indices = step.in(kGather.indices);
  const int axis = params_of(step, kGather).axis();
  const size_t bytes = x.count(axis + 1, x.rank) * size_of(x.type);
  const Picks picks = {indices, indices.count(), static_cast<uint32_t>(x.dims[axis]), bytes, bytes, 0};
  const size_t rows = x.count(0, axis);
  // A few indices into many rows are columns to copy, once the first row has shown them to be in range.
  const bool by_columns = kHasVectorUnit && picks.count < 8 && rows > 8;
  for (size_t row = 0; row < (by_columns ? 1 : rows); ++row) {
    uint8_t* to = step.out().as<uint8_t>() + row * picks.count * bytes;
    if (!pick(step, picks, 0, x.as<uint8_t>() + row * picks.length * bytes, to)) return false;
  }
  const size_t width = x.count(axis + 1, x.rank);
  const Plane column = {rows, width, picks.count * width, static_cast<ptrdiff_t>(picks.length * width), 1};
  for (size_t i = 0; by_columns && i < picks.count; ++i) {
    const int64_t index = indices.type == Type::kInt32 ? indices.as<int32_t>()[i] : indices.as<int64_t>()[i];
    const auto place = static_cast<size_t>(index < 0 ? index + picks.length : index);
    copy_plane(step.out().as<uint8_t>() + i * bytes, x.as<uint8_t>() + place * bytes, column, size_of(x.type));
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
