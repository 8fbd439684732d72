// Functions of float64. The remainder also serves float32, through casts.
#include "runtime/math/float64.h"

#include "runtime/kernels/elementwise/map.h"
#include "runtime/math/exponential.h"
#include "runtime/simd/scalar.h"

namespace mote {
namespace {

// For a function of one or two Doubles. An odd last element fills both lanes.
template <auto kFunction>
void map_doubles(void* out, const void* a, const void* b, const void*, size_t count, float, float) {
  MOTE_PLAIN_LOOP
  for (size_t i = 0; i < count; i += f64::kWidth) {
    constexpr size_t kLastLane = f64::kWidth - 1;
    const size_t last = min(i + kLastLane, count - 1);
    const auto operand = [&](const void* array) {
      f64::Doubles lanes = f64::splat(element_at<double>(array, i));
      lanes[kLastLane] = element_at<double>(array, last);
      return lanes;
    };
    f64::Doubles results;
    if constexpr (requires { kFunction(operand(a)); }) {
      results = kFunction(operand(a));
    } else {
      results = kFunction(operand(a), operand(b));
    }
    store(static_cast<double*>(out) + last, results[kLastLane]);
    store(static_cast<double*>(out) + i, results[0]);
  }
}

constexpr auto kQuotient = [](auto a, auto b) { return a / b; };
constexpr auto kNegated = [](auto x) { return -x; };
constexpr auto kSize = [](auto x) { return f64::abs(x); };
Bool equal(double a, double b) { return a == b; }
Bool less(double a, double b) { return a < b; }
Bool less_equal(double a, double b) { return a <= b; }

}  // namespace

MOTE_BINARY(add_f64, kFloat64, map_lanes<double, double, kSum>);
MOTE_BINARY(sub_f64, kFloat64, map_lanes<double, double, kDifference>);
MOTE_BINARY(mul_f64, kFloat64, map_lanes<double, double, kProduct>);
MOTE_BINARY(div_f64, kFloat64, map_lanes<double, double, kQuotient>);
MOTE_BINARY(max_f64, kFloat64, map_lanes<double, double, kLarger>);
MOTE_BINARY(min_f64, kFloat64, map_lanes<double, double, kSmaller>);
MOTE_BINARY(rem_f64, kFloat64, map_scalars<f64::fmod>);
MOTE_BINARY(pow_f64, kFloat64, map_doubles<f64::pow>);
MOTE_UNARY(neg_f64, kFloat64, map_lanes<double, double, kNegated>);
MOTE_UNARY(abs_f64, kFloat64, map_lanes<double, double, kSize>);
MOTE_UNARY(floor_f64, kFloat64, map_scalars<f64::floor>);
MOTE_UNARY(ceil_f64, kFloat64, map_scalars<f64::ceil>);
MOTE_UNARY(round_f64, kFloat64, map_scalars<f64::round>);
MOTE_UNARY(sqrt_f64, kFloat64, map_scalars<f64::sqrt>);
MOTE_UNARY(exp_f64, kFloat64, map_doubles<f64::exp>);
MOTE_UNARY(expm1_f64, kFloat64, map_doubles<f64::expm1>);
MOTE_UNARY(log_f64, kFloat64, map_doubles<f64::log>);
MOTE_UNARY(log1p_f64, kFloat64, map_doubles<f64::log1p>);
MOTE_UNARY(sin_f64, kFloat64, map_doubles<f64::sin>);
MOTE_UNARY(cos_f64, kFloat64, map_doubles<f64::cos>);
MOTE_UNARY(atan_f64, kFloat64, map_doubles<f64::atan>);
MOTE_UNARY(tanh_f64, kFloat64, map_doubles<f64::tanh>);
MOTE_UNARY(erf_f64, kFloat64, map_doubles<f64::erf>);
MOTE_COMPARISON(equal_f64, kFloat64, map_scalars<equal>);
MOTE_COMPARISON(less_f64, kFloat64, map_scalars<less>);
MOTE_COMPARISON(less_equal_f64, kFloat64, map_scalars<less_equal>);

}  // namespace mote
