// Functions of float64. The rarer ones also serve float32, through casts.
#include "runtime/math/float64.h"

#include "runtime/kernels/elementwise/map.h"

namespace mote {
namespace {

double add(double a, double b) { return a + b; }
double sub(double a, double b) { return a - b; }
double mul(double a, double b) { return a * b; }
double divide(double a, double b) { return a / b; }
double larger(double a, double b) { return a < b || b != b ? b : a; }
double smaller(double a, double b) { return b < a || b != b ? b : a; }
double negate(double x) { return -x; }
Bool equal(double a, double b) { return a == b; }
Bool less(double a, double b) { return a < b; }
Bool less_equal(double a, double b) { return a <= b; }

}  // namespace

MOTE_BINARY(add_f64, kFloat64, map_scalars<add>);
MOTE_BINARY(sub_f64, kFloat64, map_scalars<sub>);
MOTE_BINARY(mul_f64, kFloat64, map_scalars<mul>);
MOTE_BINARY(div_f64, kFloat64, map_scalars<divide>);
MOTE_BINARY(rem_f64, kFloat64, map_scalars<f64::fmod>);
MOTE_BINARY(pow_f64, kFloat64, map_scalars<f64::pow>);
MOTE_BINARY(max_f64, kFloat64, map_scalars<larger>);
MOTE_BINARY(min_f64, kFloat64, map_scalars<smaller>);
MOTE_UNARY(neg_f64, kFloat64, map_scalars<negate>);
MOTE_UNARY(abs_f64, kFloat64, map_scalars<f64::abs>);
MOTE_UNARY(floor_f64, kFloat64, map_scalars<f64::floor>);
MOTE_UNARY(ceil_f64, kFloat64, map_scalars<f64::ceil>);
MOTE_UNARY(round_f64, kFloat64, map_scalars<f64::round>);
MOTE_UNARY(sqrt_f64, kFloat64, map_scalars<f64::sqrt>);
MOTE_UNARY(exp_f64, kFloat64, map_scalars<f64::exp>);
MOTE_UNARY(expm1_f64, kFloat64, map_scalars<f64::expm1>);
MOTE_UNARY(log_f64, kFloat64, map_scalars<f64::log>);
MOTE_UNARY(log1p_f64, kFloat64, map_scalars<f64::log1p>);
MOTE_UNARY(sin_f64, kFloat64, map_scalars<f64::sin>);
MOTE_UNARY(cos_f64, kFloat64, map_scalars<f64::cos>);
MOTE_UNARY(atan_f64, kFloat64, map_scalars<f64::atan>);
MOTE_UNARY(tanh_f64, kFloat64, map_scalars<f64::tanh>);
MOTE_UNARY(erf_f64, kFloat64, map_scalars<f64::erf>);
MOTE_COMPARISON(equal_f64, kFloat64, map_scalars<equal>);
MOTE_COMPARISON(less_f64, kFloat64, map_scalars<less>);
MOTE_COMPARISON(less_equal_f64, kFloat64, map_scalars<less_equal>);

}  // namespace mote
