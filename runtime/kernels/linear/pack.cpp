#include "runtime/kernels/linear/operands.h"

namespace mote {
namespace {

bool prepare(Step& step) {
  const Tensor& x = step.in(kPack.matrices);
  if (x.rank != 3) return step.malformed();
  return step.set_output(0, x.type, x);
}

bool run(const Step& step, uint32_t, uint32_t) {
  const Tensor& x = step.in(kPack.matrices);
  const size_t depth = x.dims[1];
  const size_t row_bytes = x.dims[2] * size_of(x.type);
  const size_t panel_bytes = kPanelWidth * size_of(x.type);
  auto* to = step.out().as<uint8_t>();
  for (int32_t group = 0; group < x.dims[0]; ++group) {
    for (size_t start = 0; start < row_bytes; start += panel_bytes) {
      const size_t bytes = min(panel_bytes, row_bytes - start);
      const uint8_t* from = x.as<uint8_t>() + group * depth * row_bytes + start;
      for (size_t k = 0; k < depth; ++k, to += bytes) {
        // A constant length is copied inline.
        bytes == 32 ? __builtin_memcpy(to, from + k * row_bytes, 32)
                    : __builtin_memcpy(to, from + k * row_bytes, bytes);
      }
    }
  }
  return true;
}

}  // namespace

MOTE_KERNEL(pack_panels, prepare, run);

}  // namespace mote
