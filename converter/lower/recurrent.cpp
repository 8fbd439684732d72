// LSTM, GRU and RNN. The input's share of the gates is one matrix product over all times. The usual cells then have a
// kernel for the recurrence, and the others are written out as a loop.
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/integer_product.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/builders/packing.h"
#include "converter/graph/params.h"
#include "converter/import/context.h"
#include "converter/lower/fused_activation.h"
#include "format/linear_generated.h"

namespace mote::convert {
namespace {

enum Input : uint8_t {
  kX,
  kWeights,
  kRecurrence,
  kBias,
  kLengths,
  kFirstState,
  kPeepholes = 7,
  kWeightScale,
  kRecurrenceScale = 10
};

// With a scale, the weights are 8-bit, and `x` is quantised to meet them.
Value project(Value x, const StoredMatrix& weights) {
  return weights.scale ? matmul_scaled(quantize_dynamically(x), weights) : matmul(x, weights.stored);
}

struct Activation {
  std::string name;
  std::vector<float> parameters;
};

// One direction of a layer.
struct Pass {
  Value activate(size_t index, Value x) const {
    if (clip) x = clamp(x, -*clip, *clip);
    return fused_activation(x, activations[index].name, activations[index].parameters);
  }

  bool reverse = false;
  // [T, B, gates * H] and [H, gates * H].
  Value gates;
  StoredMatrix recurrence;
  // Only for a GRU that resets after its linear part; the others have it in `gates`.
  Value recurrence_bias;
  Value peepholes;
  Value lengths;
  // [B, H], or left out.
  Values states;
  std::vector<Activation> activations;
  std::optional<float> clip;
  bool resets_after = false;
  bool couples_forget = false;
};

struct Cell {
  int64_t gates;
  size_t states;
  std::vector<std::string> activations;
  const SlotOf<kRecurrent>* kernel;
  // The next states, from one time's share of `gates`.
  Values (*step)(const Pass& pass, Value gates, const Values& states);
};

Values lstm_step(const Pass& pass, Value gates, const Values& states) {
  const Values sums = split(gates + project(states[0], pass.recurrence), 1, 4);
  const auto gate = [&](size_t index, Value cell) {
    return pass.activate(0, pass.peepholes ? sums[index] + split(pass.peepholes, 0, 3)[index] * cell : sums[index]);
  };
  const Value input = gate(0, states[1]);
  const Value forget = pass.couples_forget ? 1 - input : gate(2, states[1]);
  const Value cell = forget * states[1] + input * pass.activate(1, sums[3]);
  const Activation& last = pass.activations[2];
  return {gate(1, cell) * fused_activation(cell, last.name, last.parameters), cell};
}

Values gru_step(const Pass& pass, Value gates, const Values& states) {
  const Values inputs = split(gates, 1, 3);
  const Values weights = split(pass.recurrence.stored, 1, 3);
  const auto linear = [&](size_t index, Value hidden) {
    const Value product = matmul(hidden, weights[index]);
    return pass.recurrence_bias ? product + split(pass.recurrence_bias, 0, 3)[index] : product;
  };
  const Value hidden = states[0];
  const Value keep = pass.activate(0, inputs[0] + linear(0, hidden));
  const Value reset = pass.activate(0, inputs[1] + linear(1, hidden));
  const Value recalled = pass.resets_after ? reset * linear(2, hidden) : linear(2, reset * hidden);
  return {(1 - keep) * pass.activate(1, inputs[2] + recalled) + keep * hidden};
}

Values rnn_step(const Pass& pass, Value gates, const Values& states) {
  return {pass.activate(0, gates + project(states[0], pass.recurrence))};
}

const Cell kLstm{4, 2, {"Sigmoid", "Tanh", "Tanh"}, &slot::lstm_f32, lstm_step};
const Cell kGru{3, 1, {"Sigmoid", "Tanh"}, &slot::gru_f32, gru_step};
const Cell kRnn{1, 1, {"Tanh"}, nullptr, rnn_step};

bool has_kernel(const Cell& cell, const Pass& pass) {
  for (size_t index = 0; index < cell.activations.size(); ++index) {
    if (pass.activations[index].name != cell.activations[index]) return false;
  }
  return cell.kernel != nullptr && pass.gates.type() == Type::kFloat32 && !pass.clip && !pass.peepholes &&
         !pass.couples_forget && !pass.recurrence.scale && (&cell != &kGru || pass.resets_after);
}

// These two give every hidden state [T, B, H], and then the last states.
Values run_kernel(const Cell& cell, const Pass& pass) {
  const PackedWeights weights = pack_floats(unsqueeze(pass.recurrence.stored, {0}));
  fb::RecurrentT params;
  params.layout = fb::WeightLayout::Panels8;
  params.reverse = pass.reverse;
  Node node = make_node(*cell.kernel,
                        {.gates = pass.gates,
                         .weights = weights.data,
                         .bias = pass.recurrence_bias,
                         .hidden = pass.states[0],
                         .cell = cell.states > 1 ? pass.states[1] : Value(),
                         .lengths = pass.lengths},
                        params);
  if (weights.helper != nullptr) node.helpers = {weights.helper};
  const Dim batch = pass.gates.dim(1);
  const Dim size = pass.recurrence.stored.dim(0);
  std::vector<ResultType> results(1 + cell.states, {Type::kFloat32, {batch, size}});
  results[0].dims = {pass.gates.dim(0), batch, size};
  return emit(std::move(node), results);
}

Values run_loop(const Cell& cell, const Pass& pass) {
  const Value times = size_along(pass.gates, 0);
  const Value state_shape = shape({size_along(pass.gates, 1), size_along(pass.recurrence.stored, 0)});
  Values initial;
  for (const Value state : pass.states) initial.push_back(state ? state : full(state_shape, pass.gates.type(), 0));
  initial.push_back(scalar(Type::kInt64, 0));
  const Values finals = loop(greater(times, 0), initial, [&](const Values& variables) {
    const Value turn = variables.back();
    const Value time = pass.reverse ? times - turn - 1 : turn;
    Values next = cell.step(pass, gather(pass.gates, time), variables);
    Value y = next[0];
    if (pass.lengths) {
      const Value live = unsqueeze(less(time, cast(pass.lengths, Type::kInt64)), {1});
      y = where(live, y, 0);
      for (size_t state = 0; state < next.size(); ++state) next[state] = where(live, next[state], variables[state]);
    }
    next.push_back(turn + 1);
    return Iteration{less(turn + 1, times), next, {y}};
  });
  const Value y = reshape(finals.back(), {times, state_shape});
  Values results = {pass.reverse ? flip(y, 0) : y};
  results.insert(results.end(), finals.begin(), finals.end() - 2);
  return results;
}

// Each function takes as many of the alphas and betas as it has parameters.
std::vector<Activation> read_activations(const Context& c, const Cell& cell, size_t directions) {
  std::vector<std::string> names = c.texts("activations");
  const size_t count = directions * cell.activations.size();
  for (size_t index = 0; c.attribute("activations") == nullptr && index < count; ++index) {
    names.push_back(cell.activations[index % cell.activations.size()]);
  }
  // RNN's default lists two, whatever the direction.
  if (names.size() != count && !(&cell == &kRnn && names.size() == 2)) {
    invalid("activations must name ", count, " functions, but names ", names.size());
  }
  const std::vector<float> given[2] = {c.reals("activation_alpha"), c.reals("activation_beta")};
  size_t taken[2] = {};
  std::vector<Activation> activations;
  for (const std::string& name : names) {
    std::vector<float> parameters;
    for (size_t i = 0; i < parameter_count(name) && taken[i] < given[i].size(); ++i) {
      parameters.push_back(given[i][taken[i]++]);
    }
    activations.push_back({name, parameters});
  }
  return activations;
}

// A negative entry of `wanted` matches any size.
void check_shape(const Context& c, size_t input, const char* name, const Dims& wanted) {
  if (!c.has(input)) return;
  const Dims& dims = c[input].dims();
  bool matches = dims.size() == wanted.size();
  for (size_t axis = 0; matches && axis < dims.size(); ++axis) {
    matches = !is_known(dims[axis]) || !is_known(wanted[axis]) || dims[axis] == wanted[axis];
  }
  if (!matches) invalid(name, " has shape ", describe(dims), " but must have ", describe(wanted));
}

// Quantised weights come transposed.
void check_shapes(const Context& c, const Cell& cell, int64_t directions, bool batch_first, bool quantized) {
  check_shape(c, kX, "X", unknown_dims(3));
  check_shape(c, kRecurrence, "R", unknown_dims(3));
  const bool sized = c.attribute("hidden_size") != nullptr;
  const Dim size = sized ? c.integer("hidden_size") : c[kRecurrence].dim(quantized ? 1 : 2);
  if (sized && (size < 1 || size > INT32_MAX)) invalid("hidden_size is ", size, " but must be positive");
  const Dim width = dim_product(size, cell.gates);
  const Dim batch = c[kX].dim(batch_first ? 0 : 1);
  const Dims state = batch_first ? Dims{batch, directions, size} : Dims{directions, batch, size};
  const auto weights = [&](Dim depth) {
    return quantized ? Dims{directions, depth, width} : Dims{directions, width, depth};
  };
  check_shape(c, kWeights, "W", weights(c[kX].dim(2)));
  check_shape(c, kRecurrence, "R", weights(size));
  check_shape(c, kBias, "B", {directions, dim_product(width, 2)});
  check_shape(c, kLengths, "sequence_lens", {batch});
  check_shape(c, kFirstState, "initial_h", state);
  check_shape(c, kFirstState + 1, "initial_c", state);
  check_shape(c, kPeepholes, "P", {directions, dim_product(size, 3)});
}

Results layer(const Context& c, const Cell& cell, bool quantized = false) {
  const int direction = c.choice("direction", {"forward", "reverse", "bidirectional"});
  const int64_t directions = direction == 2 ? 2 : 1;
  const bool batch_first = c.flag("layout");
  check_shapes(c, cell, directions, batch_first, quantized);
  const std::vector<Activation> activations = read_activations(c, cell, directions);
  const Value x = batch_first ? transpose(c.floats(kX), {1, 0, 2}) : c.floats(kX);
  if (c.has(kLengths)) {
    const Value lengths = cast(c[kLengths], Type::kInt64);
    require(greater_equal(lengths, 0) & less_equal(lengths, size_along(x, 0)),
            "sequence_lens must be between 0 and the length of the input");
  }

  std::vector<Values> outputs(1 + cell.states);
  for (int64_t side = 0; side < directions; ++side) {
    const auto own = [&](size_t input, int64_t axis = 0) {
      return c.has(input) ? pick(c[input], axis, side) : Value();
    };
    const auto weights = [&](size_t input, size_t scale) -> StoredMatrix {
      const Value stored = pick(c[input], 0, side);
      if (!quantized) return {.stored = transpose(stored, {1, 0})};
      return {stored, pick(c.floats(scale), 0, side), own(scale + 1)};
    };
    Pass pass{.reverse = direction == 1 || side == 1,
              .gates = project(x, weights(kWeights, kWeightScale)),
              .recurrence = weights(kRecurrence, kRecurrenceScale),
              .peepholes = own(kPeepholes),
              .lengths = c.optional(kLengths),
              .activations = {activations.begin() + side * std::ssize(cell.activations), activations.end()},
              .resets_after = c.integer("linear_before_reset", 0) != 0,
              .couples_forget = c.flag("input_forget")};
    if (c.attribute("clip") != nullptr) pass.clip = c.real("clip");
    if (c.has(kBias)) {
      const Values biases = split(own(kBias), 0, 2);
      pass.gates = pass.gates + (pass.resets_after ? biases[0] : biases[0] + biases[1]);
      if (pass.resets_after) pass.recurrence_bias = biases[1];
    }
    for (size_t state = 0; state < cell.states; ++state) {
      pass.states.push_back(own(kFirstState + state, batch_first ? 1 : 0));
    }
    Values results = has_kernel(cell, pass) ? run_kernel(cell, pass) : run_loop(cell, pass);
    // ONNX does not say what a sequence of no length ends with. In onnxruntime it is zeros, not its first state.
    for (size_t state = 0; pass.lengths && state < cell.states; ++state) {
      if (pass.states[state])
        results[1 + state] = where(unsqueeze(greater(pass.lengths, 0), {1}), results[1 + state], 0);
    }
    for (size_t index = 0; index < results.size(); ++index) outputs[index].push_back(unsqueeze(results[index], {-3}));
  }

  Values results;
  for (const Values& sides : outputs) {
    const Value joined = concat(sides, -3);
    results.push_back(batch_first ? move_axis(joined, joined.rank() - 2, 0) : joined);
  }
  return results;
}

#define MOTE_RECURRENT_ATTRIBUTES \
  "activation_alpha activation_beta activations clip direction hidden_size layout output_sequence"

const OperatorTable kOperators = {
    {"LSTM", 1, MOTE_RECURRENT_ATTRIBUTES " input_forget", Wrap::kInFloat32,
     [](Context& c) { return layer(c, kLstm); }},
    {"GRU", 1, MOTE_RECURRENT_ATTRIBUTES " linear_before_reset", Wrap::kInFloat32,
     [](Context& c) { return layer(c, kGru); }},
    {"RNN", 1, MOTE_RECURRENT_ATTRIBUTES, Wrap::kInFloat32, [](Context& c) { return layer(c, kRnn); }},
    {"com.microsoft.DynamicQuantizeLSTM", 1, MOTE_RECURRENT_ATTRIBUTES " input_forget", Wrap::kNothing,
     [](Context& c) { return layer(c, kLstm, true); }},
};

}  // namespace
}  // namespace mote::convert
