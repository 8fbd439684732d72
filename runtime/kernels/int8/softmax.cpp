// Softmax along the last axis, with exponentials from a table.
#include "format/contracts/int8.h"
#include "runtime/core/params.h"
#include "runtime/kernels/int8/window.h"

namespace mote {
namespace int8 {
namespace {

bool prepare(Step& step) {
  const auto* params = checked_params(step, kInt8Softmax);
  if (params == nullptr || !step.expect(kInt8Softmax.x, Type::kInt8) ||
      !step.expect_count(kInt8Softmax.exponentials, Type::kInt32, 256))
    return false;
  if (params->range() == nullptr || params->multiplier() < 0) return step.malformed();
  step.needs.in_place = 1;
  return step.set_output(0, Type::kInt8, step.in(kInt8Softmax.x));
}

bool run(const Step& step, uint32_t, uint32_t) {
  const auto& params = params_of(step, kInt8Softmax);
  const Range range = range_of(*params.range());
  const auto* exponentials = step.in(kInt8Softmax.exponentials).as<const uint32_t>();
  const auto length = static_cast<size_t>(step.in(kInt8Softmax.x).dim_from_end(0));
  const auto* x = step.in(kInt8Softmax.x).as<const int8_t>();
  auto* out = step.out().as<int8_t>();
  for (size_t left = step.out().count(); left != 0; left -= length, x += length, out += length) {
    int8_t largest = -128;
    for (size_t i = 0; i < length; ++i) largest = max(largest, x[i]);
    uint64_t total = 0;
    for (size_t i = 0; i < length; ++i) total += exponentials[largest - x[i]];
    int dropped = 0;
    for (; total > INT32_MAX; total >>= 1) ++dropped;
    const Ratio ratio = divided({params.multiplier(), params.shift()}, max<uint32_t>(1, static_cast<uint32_t>(total)));
    for (size_t i = 0; i < length; ++i) {
      out[i] = requantize(static_cast<int32_t>(uint64_t{exponentials[largest - x[i]]} >> dropped), ratio, range);
    }
  }
  return true;
}

}  // namespace
}  // namespace int8

MOTE_KERNEL(softmax_i8, int8::prepare, int8::run);

}  // namespace mote
