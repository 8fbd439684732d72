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

bool run_gather(const Step& step, uint32_t, uint32_t) {
  const Tensor& x = step.in(kGather.x);
  const Tensor& indices = step.in(kGather.indices);
  const int axis = params_of(step, kGather).axis();
  const int64_t length = x.dims[axis];
  const size_t element_size = size_of(x.type);
  const size_t entry_bytes = x.count(axis + 1, x.rank) * element_size;
  const size_t index_count = indices.count();
  const uint8_t* from = x.as<uint8_t>();
  uint8_t* to = step.out().as<uint8_t>();
  for (size_t rows = x.count(0, axis); rows > 0; --rows, from += entry_bytes * static_cast<size_t>(length)) {
    for (size_t at = 0; at < index_count; ++at, to += entry_bytes) {
      const int64_t index = indices.type == Type::kInt32 ? indices.as<int32_t>()[at] : indices.as<int64_t>()[at];
      if (index < -length || index >= length)
        return step.fail("index % is out of range for an axis of length %", index, length);
      const uint8_t* entry = from + static_cast<size_t>(index < 0 ? index + length : index) * entry_bytes;
      if (entry_bytes == element_size) {
        copy_element(to, entry, element_size);
      } else {
        copy_bytes(to, entry, entry_bytes);
      }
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
MOTE_KERNEL(iota, prepare_iota, run_iota);

}  // namespace mote
