#include "converter/lower/fused_activation.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "converter/builders/elementwise.h"

namespace mote::convert {
namespace {

struct Activation {
  std::string_view name;
  size_t parameters;
  double alpha;
  double beta;
  Value (*apply)(Value x, double alpha, double beta);
};

Value elu(Value x, double alpha) { return where(less(x, 0), expm1(x) * alpha, x); }

constexpr Activation kActivations[] = {
    {"", 0, 0, 0, [](Value x, double, double) { return x; }},
    {"relu", 0, 0, 0, [](Value x, double, double) { return relu(x); }},
    {"tanh", 0, 0, 0, [](Value x, double, double) { return tanh(x); }},
    {"sigmoid", 0, 0, 0, [](Value x, double, double) { return sigmoid(x); }},
    {"softsign", 0, 0, 0, [](Value x, double, double) { return x / (abs(x) + 1); }},
    {"softplus", 0, 0, 0, [](Value x, double, double) { return softplus(x); }},
    {"leakyrelu", 1, 0.01, 0, [](Value x, double alpha, double) { return leaky_relu(x, alpha); }},
    {"thresholdedrelu", 1, 1, 0, [](Value x, double alpha, double) { return where(greater(x, alpha), x, 0); }},
    {"elu", 1, 1, 0, [](Value x, double alpha, double) { return elu(x, alpha); }},
    {"affine", 2, 1, 0, affine},
    {"scaledtanh", 2, 1, 1, [](Value x, double alpha, double beta) { return tanh(x * beta) * alpha; }},
    {"parametricsoftplus", 2, 1, 1, [](Value x, double alpha, double beta) { return softplus(x * beta) * alpha; }},
    {"celu", 1, 1, 0, [](Value x, double alpha, double) { return where(less(x, 0), expm1(x / alpha) * alpha, x); }},
    {"selu", 2, 1.67326319F, 1.05070102F, [](Value x, double alpha, double gamma) { return elu(x, alpha) * gamma; }},
    {"hardswish", 0, 0, 0, [](Value x, double, double) { return hard_swish(x, 1.0 / 6, 0.5); }},
    {"hardsigmoid", 2, 0.2, 0.5, hard_sigmoid},
    {"clip", 2, -INFINITY, INFINITY, clamp},
};

const Activation& find_activation(const std::string& name) {
  const auto same_letter = [](unsigned char given, char known) { return std::tolower(given) == known; };
  for (const Activation& activation : kActivations) {
    if (std::ranges::equal(name, activation.name, same_letter)) return activation;
  }
  unsupported("the activation \"", name, "\" is not supported");
}

}  // namespace

size_t parameter_count(const std::string& name) { return find_activation(name).parameters; }

std::vector<float> default_parameters(const std::string& name) {
  const Activation& activation = find_activation(name);
  return {static_cast<float>(activation.alpha), static_cast<float>(activation.beta)};
}

Value fused_activation(Value x, const std::string& name, const std::vector<float>& parameters) {
  const Activation& activation = find_activation(name);
  return activation.apply(x, parameters.empty() ? activation.alpha : parameters[0],
                          parameters.size() < 2 ? activation.beta : parameters[1]);
}

}  // namespace mote::convert
