#include "converter/quantize/calibration.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "converter/builders/chain.h"
#include "converter/builders/indexing.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/builders/quantization.h"
#include "converter/builders/reduction.h"
#include "converter/passes/matching.h"
#include "converter/passes/state.h"
#include "converter/quantize/rounding.h"
#include "converter/quantize/samples.h"

namespace mote::convert {
namespace {

using ValueSet = std::set<const ValueData*>;

const ValueData* key(Value value) { return value.operator->(); }

bool is_activation(Value value) {
  return value && value.type() == Type::kFloat32 && value->ranked && !value.is_static();
}

// The main block's parameters and results of nodes. Their positions here name them across conversions.
Values numbered_tensors(const Graph& graph) {
  Values tensors = graph.main.parameters;
  for (const Node* node : graph.main.nodes) tensors.insert(tensors.end(), node->outputs.begin(), node->outputs.end());
  return tensors;
}

// Its result is elements of input 0, so it keeps their encoding.
bool selects_elements(const Node& node) { return only_moves(node) || is_max_pool(node); }

bool has_integer_kernel(const Node& node) {
  if (node.is(kElementwise)) {
    const Value result = node.outputs[0];
    return (produced_by(result, fn::kAdd) || produced_by(result, fn::kSub) || produced_by(result, fn::kMul)) &&
           is_activation(node.inputs[0]) && is_activation(node.inputs[1]);
  }
  if (node.is(kReduce)) return reduce_facts(node) && reduce_facts(node)->reduction == Reduction::kMean;
  return node.is(kSoftmax) || (node.is(kPool) && !selects_elements(node));
}

// Fused into the quantize that follows it: a table, or movement of int8.
bool is_absorbed(const Node& node) {
  if (!node.is(kElementwise)) return selects_elements(node) || node.is(kConcat) || node.is(kPad);
  return std::ranges::all_of(node.inputs, [](Value input) {
    return is_activation(input) || (input.is_static() && dim_product(input.dims()) == 1);
  });
}

// Which nodes get integer kernels, and which tensors are rounded after them.
struct Layout {
  // `usable` says whether a tensor has a range.
  Layout(const Graph& graph, const std::vector<Layer>& layers, const FloatNodes& float_nodes, bool int8_io,
         const std::function<bool(Value)>& usable) {
    std::set<const Node*> products;
    for (const Layer& layer : layers) {
      if (layer.node->is(kConv) && has_finite_constants(*layer.node)) products.insert(layer.node);
    }
    std::map<const ValueData*, Value> clamped;
    for (const Node* node : graph.main.nodes) {
      const bool is_clamp = node->is(kElementwise) && produced_by(node->outputs[0], fn::kClamp) != nullptr;
      if (is_clamp && node->inputs[0]->uses == 1) clamped[key(node->inputs[0])] = node->outputs[0];
    }

    // Floats that are functions of int8 tensors. An operation on any other float stays in float, unless it has weights.
    ValueSet from_integers;
    for (const Value input : graph.main.parameters) {
      if (int8_io) from_integers.insert(key(input));
    }
    for (const Node* node : graph.main.nodes) {
      if (node->outputs.size() != 1 || !is_activation(node->outputs[0]) || float_nodes.contains(node)) continue;
      const bool follows_integers = std::ranges::all_of(
          node->inputs, [&](Value input) { return !is_activation(input) || from_integers.contains(key(input)); });
      const auto clamp = clamped.find(key(node->outputs[0]));
      const Value result = clamp != clamped.end() ? clamp->second : node->outputs[0];
      const bool has_ranges = usable(result) && std::ranges::all_of(node->inputs, [&](Value input) {
                                return !is_activation(input) || usable(input);
                              });
      if (has_ranges && (products.contains(node) || (follows_integers && has_integer_kernel(*node)))) {
        kernels.insert(node);
        rounded.insert(key(result));
      } else if (!follows_integers || !is_absorbed(*node)) {
        continue;
      }
      from_integers.insert(key(node->outputs[0]));
    }
  }

  static bool has_finite_constants(const Node& conv) {
    const auto is_finite = [](Value input) { return input.is_static() && all_finite(input); };
    return is_activation(conv.inputs[0]) && std::all_of(conv.inputs.begin() + 1, conv.inputs.end(), is_finite);
  }

  std::set<const Node*> kernels;
  ValueSet rounded;
};

// The tensors that reach an output through no further layer. Clipping them would clip the answer itself.
ValueSet final_tensors(const Graph& graph) {
  ValueSet tensors;
  for (const Value result : graph.main.results) tensors.insert(key(result));
  for (auto node = graph.main.nodes.rbegin(); node != graph.main.nodes.rend(); ++node) {
    if ((*node)->is(kConv) || (*node)->outputs.empty() || !tensors.contains(key((*node)->outputs[0]))) continue;
    for (const Value input : (*node)->inputs) {
      if (input) tensors.insert(key(input));
    }
  }
  return tensors;
}

// The tensor that `real` is elements of.
Value viewed(Value real) {
  while (real->producer != nullptr && selects_elements(*real->producer)) real = real->producer->inputs[0];
  return real;
}

// The dequantize that `real` is elements of, if any.
std::optional<Encoding> inherited_encoding(Value real) {
  real = viewed(real);
  const auto match = match_dequantize(real);
  if (!match || real.is_static() || match->stored.type() != Type::kInt8) return {};
  return Encoding{match->scales[0], match->zero_points[0]};
}

Value stored_as(Value real, Encoding encoding) {
  return quantize(real, encoding.scale, encoding.zero_point, Type::kInt8);
}

Value rounded_to(Value real, Encoding encoding) {
  return dequantize(stored_as(real, encoding), encoding.scale, encoding.zero_point);
}

// A kConv's int8 weights and int32 bias. `means` are those of its input channels, if known.
Values integer_constants(const Node& conv, float input_scale, const std::vector<double>& means) {
  const Array weights = conv.inputs[1].array();
  const auto columns = static_cast<size_t>(weights.dims.back());
  std::vector<double> biases =
      conv.inputs.size() > 2 ? conv.inputs[2].array().to_reals() : std::vector<double>(columns);
  // A channel of nearly zero weights would otherwise get a scale too fine for its bias to fit in int32.
  Scales scales = int8_column_scales(weights.view<float>(), columns);
  for (size_t column = 0; column < columns; ++column) {
    const double least = std::min(std::abs(biases[column]) / input_scale / 0x1p29, 0x1p120);
    scales.values[column] = std::max(scales.values[column], static_cast<float>(least));
  }
  const std::vector<int8_t> stored = round_weights(weights.view<float>(), columns, scales, Rounding::kNearest);

  // Rounding errors meet inputs whose mean is not zero, and shift each output by a constant that the bias can undo.
  const auto group_inputs = static_cast<size_t>(conv.inputs[1].dim(-2));
  const size_t group_columns = columns / conv_facts(conv).groups;
  for (size_t index = 0; !means.empty() && index < stored.size(); ++index) {
    const size_t column = index % columns;
    const double error = double{scales.values[column]} * stored[index] - weights.view<float>()[index];
    biases[column] -= error * means[column / group_columns * group_inputs + index / columns % group_inputs];
  }

  std::vector<int32_t> stored_biases;
  std::vector<float> bias_scales;
  for (size_t column = 0; column < columns; ++column) {
    const float scale = bias_scales.emplace_back(input_scale * scales.values[column]);
    const double level = scale > 0 ? std::nearbyint(biases[column] / scale) : 0;
    stored_biases.push_back(static_cast<int32_t>(std::clamp(level, -0x1p30, 0x1p30)));
  }
  const Ints vector = {weights.dims.back()};
  return {dequantize(constant(weights.dims, stored), constant(vector, scales.values), {}, {-1}),
          dequantize(constant(vector, stored_biases), constant(vector, bias_scales), {})};
}

// Calls `change` with the position of each float32 tensor port's one part, and gives the port the encoding returned.
void change_ports(std::vector<Port>& ports, const std::function<Encoding(const Port&, size_t part)>& change) {
  size_t part = 0;
  for (Port& port : ports) {
    if (port.type.containers.empty() && port.type.element == Type::kFloat32) {
      const Encoding encoding = change(port, part);
      port.type.element = Type::kInt8;
      port.scale = encoding.scale;
      port.zero_point = encoding.zero_point;
    }
    part += port.part_count;
  }
}

// One conversion's view of the observations.
class Quantizer {
 public:
  Quantizer(Graph& graph, const std::map<size_t, RangeObserver>& observers)
      : graph_(graph), final_(final_tensors(graph)) {
    const Values tensors = numbered_tensors(graph);
    for (const auto& [number, observer] : observers) {
      if (observer.is_finite()) ranges_[key(tensors[number])] = &observer;
    }
  }

  bool has_range(Value value) const { return ranges_.contains(key(value)); }

  void run(const Layout& layout, bool int8_io) {
    for (const Node* node : layout.kernels) {
      if (node->is(kSoftmax)) imposed_[key(node->outputs[0])] = kProbabilities;
    }
    if (int8_io) share_state_encodings();
    // Values resolve to their replacements, so all that depends on the float graph is looked up first.
    std::map<const Node*, Step> steps;
    for (const Node* node : graph_.main.nodes) {
      const bool is_rounded = node->outputs.size() == 1 && layout.rounded.contains(key(node->outputs[0]));
      if (is_rounded) steps[node].result = encoding_of(node->outputs[0]);
      if (!layout.kernels.contains(node)) continue;
      for (const Value input : node->inputs) {
        steps[node].inputs.push_back(is_activation(input) ? std::optional(encoding_of(input)) : std::nullopt);
      }
      if (node->is(kConv)) steps[node].means = ranges_.at(key(node->inputs[0]))->channel_means();
    }
    std::map<size_t, Encoding> results;
    if (int8_io) {
      change_ports(graph_.outputs, [&](const Port& port, size_t part) {
        return results[part] = port_encoding(port, graph_.main.results[part]);
      });
      change_ports(graph_.inputs, [&](const Port& port, size_t part) { return store_input(port, part); });
    }
    graph_.rewrite([&](Node& node) {
      const auto step = steps.find(&node);
      return step == steps.end() ? Values() : Values{quantized(node, step->second)};
    });
    for (const auto& [part, encoding] : results) {
      Value& result = graph_.main.results[part];
      result = stored_as(result, encoding);
    }
  }

 private:
  static constexpr Encoding kProbabilities = {1.0F / 256, -128};

  struct Step {
    std::vector<std::optional<Encoding>> inputs;
    std::optional<Encoding> result;
    std::vector<double> means;
  };

  Encoding encoding_of(Value value) const {
    if (const auto found = imposed_.find(key(value)); found != imposed_.end()) return found->second;
    return ranges_.at(key(value))->encoding(!final_.contains(key(value)));
  }

  // A state's bytes go from its output to its input as they are, and start as zeros. So both ends get one scale, which
  // covers both ranges, and a zero point of 0.
  void share_state_encodings() {
    for (const StatePair& pair : graph_.state) {
      const Value input = graph_.main.parameters[first_part(graph_.inputs, pair.input)];
      const Value output = graph_.main.results[first_part(graph_.outputs, pair.output)];
      if (!has_range(input) || !has_range(output)) continue;
      const double reach = std::max(ranges_.at(key(input))->reach(), ranges_.at(key(output))->reach());
      const Encoding shared = {reach > 0 ? std::max(static_cast<float>(reach / 127), FLT_MIN) : 1, 0};
      imposed_[key(input)] = imposed_[key(output)] = shared;
      if (const Value source = viewed(output); source->producer != nullptr) imposed_[key(source)] = shared;
    }
  }

  Encoding port_encoding(const Port& port, Value value) const {
    if (imposed_.contains(key(value))) return imposed_.at(key(value));
    // What only shows another tensor takes its encoding, so as not to round twice.
    if (const Value source = viewed(value); source->producer != nullptr && has_range(source))
      return encoding_of(source);
    if (has_range(value)) return ranges_.at(key(value))->encoding(false);
    throw Error(ErrorCode::kInvalidInput, text_of("\"", port.name, "\" cannot be int8: its values are not all finite"));
  }

  Encoding store_input(const Port& port, size_t part) {
    const Value real = graph_.main.parameters[part];
    const Encoding encoding = port_encoding(port, real);
    const Value stored = graph_.parameter({Type::kInt8, real->dims, real->ranked});
    Block front;
    graph_.origin = 0;
    graph_.build_in(front,
                    [&] { real->replacement = dequantize(stored, encoding.scale, encoding.zero_point).operator->(); });
    graph_.main.nodes.insert(graph_.main.nodes.begin(), front.nodes.begin(), front.nodes.end());
    graph_.main.parameters[part] = stored;
    return encoding;
  }

  static Value quantized(const Node& node, const Step& step) {
    Values inputs = node.inputs;
    for (size_t index = 0; index < step.inputs.size(); ++index) {
      if (step.inputs[index] && !inherited_encoding(inputs[index])) {
        inputs[index] = rounded_to(inputs[index], *step.inputs[index]);
      }
    }
    if (node.is(kConv)) {
      const Values constants = integer_constants(node, inherited_encoding(inputs[0])->scale, step.means);
      inputs = {inputs[0], constants[0], constants[1]};
    }
    const Value result = emit_like(node, inputs, node.outputs[0].dims());
    return step.result ? rounded_to(result, *step.result) : result;
  }

  Graph& graph_;
  ValueSet final_;
  std::map<const ValueData*, Encoding> imposed_;
  std::map<const ValueData*, const RangeObserver*> ranges_;
};

}  // namespace

void Calibration::add_probes(Graph& graph, const FloatNodes& float_nodes) {
  const Layout layout(graph, find_layers(graph), float_nodes, graph.options.int8_io,
                      [](Value /*value*/) { return true; });
  ValueSet wanted = layout.rounded;
  for (const Node* node : layout.kernels) {
    for (const Value input : node->inputs) wanted.insert(key(input));
  }
  for (const Values& ports : {graph.main.parameters, graph.main.results}) {
    for (const Value port : ports) wanted.insert(key(port));
  }
  const Values tensors = numbered_tensors(graph);
  for (size_t number = 0; number < tensors.size(); ++number) {
    if (!wanted.contains(key(tensors[number])) || tensors[number].type() != Type::kFloat32 ||
        tensors[number].is_static())
      continue;
    observers_[number] = {};
    Graph::add_result(graph.main, tensors[number]);
    graph.outputs.push_back({.name = text_of("probe ", number), .type = {.element = Type::kFloat32}});
  }
}

void Calibration::observe(Bytes file, const Options& options) {
  Session session(std::move(file));
  const auto show_all = [&](const char* stage, void (RangeObserver::*see)(const Array&)) {
    size_t done = 0;
    for (const Sample& sample : *options.calibration) {
      const std::vector<Array> outputs = run_sample(session, sample);
      size_t probe = outputs.size() - observers_.size();
      for (auto& [number, observer] : observers_) (observer.*see)(outputs[probe++]);
      show_progress(options, stage, ++done, options.calibration->size());
    }
  };
  show_all("finding extremes", &RangeObserver::survey);
  for (auto& [number, observer] : observers_) observer.fence();
  show_all("choosing ranges", &RangeObserver::count);
}

std::vector<Layer> Calibration::quantize(Graph& graph, const std::vector<Layer>& layers, const FloatNodes& float_nodes,
                                         bool int8_io) const {
  Quantizer quantizer(graph, observers_);
  const Layout layout(graph, layers, float_nodes, int8_io, [&](Value value) { return quantizer.has_range(value); });
  quantizer.run(layout, int8_io);
  std::vector<Layer> others = layers;
  std::erase_if(others, [&](const Layer& layer) { return layout.kernels.contains(layer.node); });
  return others;
}

void list_float_nodes(Graph& graph, std::vector<Report::Kept>& kept) {
  std::set<std::string> listed;
  for (const Report::Kept& entry : kept) listed.insert(entry.name);
  const auto list = [&](OriginId origin) {
    const std::string name = name_of(graph, origin);
    if (origin == 0 || !listed.insert(name).second) return;
    kept.push_back({name, text_of("float: this ", graph.origins[origin].op, " has no int8 kernel where it stands")});
  };
  graph.for_each_node([&](Node& node) {
    if (node.outputs.empty() || node.outputs[0].is_static()) return;
    for (const Operation& operation : node.program) {
      if (is_float(operation.type) && operation.function() != fn::kDequantize) list(operation.origin);
    }
    const bool reads_floats = !node.inputs.empty() && node.inputs[0] && is_float(node.inputs[0].type());
    if (reads_floats && !node.is(kElementwise) && !node.is(kView) && !node.is(kTranspose) && !node.is(kShape))
      list(node.origin);
  });
}

}  // namespace mote::convert
