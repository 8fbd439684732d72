#include "runtime/kernels/elementwise/map.h"

namespace mote {

void map_last_floats(ElementFunction function, float* out, const float* a, const float* b, size_t count, float alpha,
                     float beta) {
  Floats x = load_first<Floats>(a, count);
  const Floats y = b ? load_first<Floats>(b, count) : x;
  function(&x, &x, &y, nullptr, kWideLanes, alpha, beta);
  store_first(out, x, count);
}

}  // namespace mote
