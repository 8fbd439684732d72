#include "runtime/kernels/elementwise/map.h"

namespace mote {

void map_last_floats(ElementFunction function, float* out, const float* a, const float* b, size_t count, float alpha,
                     float beta) {
  F32x4 x = load_first(a, count);
  const F32x4 y = b ? load_first(b, count) : x;
  function(&x, &x, &y, nullptr, kLanes, alpha, beta);
  store_first(out, x, count);
}

}  // namespace mote
