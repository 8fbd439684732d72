#include "converter/write/schedule.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "converter/builders/control.h"
#include "converter/builders/movement.h"
#include "converter/write/growth.h"

namespace mote::convert {
namespace {

using ValueSet = std::unordered_set<const ValueData*>;

bool contains(const ValueSet& set, Value value) { return value && set.contains(value.operator->()); }

class Flattener {
 public:
  explicit Flattener(Graph& graph) : graph_(graph) {}

  void add_block(const Block& block) {
    for (const Node* node : block.nodes) {
      origin_ = node->origin;
      if (node->is(kBranch)) {
        add_branch(*node);
      } else if (node->is(kLoop)) {
        add_loop(*node);
      } else if (node->is(kConcat) && growth_.home_of(node->outputs[0]) != node->outputs[0]) {
        for (const Value piece : std::span(node->inputs).subspan(1))
          add(fb::Control::AppendEach, {piece}, node->outputs);
      } else if (node->kernel == nullptr) {
        unsupported(describe(graph_.origins[origin_]), ": no kernel was chosen for its ", node->primitive->name);
      } else {
        steps.push_back({.node = node, .inputs = homes_of(node->inputs), .outputs = node->outputs, .origin = origin_});
      }
    }
  }

  std::vector<ScheduledStep> steps;

 private:
  uint32_t here() const { return static_cast<uint32_t>(steps.size()); }

  Values homes_of(Values values) const {
    for (Value& value : values) value = growth_.home_of(value);
    return values;
  }

  uint32_t add(fb::Control control, Values inputs, Values outputs = {}) {
    steps.push_back({.control = control,
                     .inputs = homes_of(std::move(inputs)),
                     .outputs = homes_of(std::move(outputs)),
                     .origin = origin_});
    return here() - 1;
  }

  void move(Value from, Value to) {
    if (growth_.home_of(from) != growth_.home_of(to)) add(fb::Control::Move, {from}, {to});
  }

  Value temporary(Type type) { return graph_.parameter({type, {}, false}); }

  void add_arm(const Node& node, const Block& block) {
    add_block(block);
    origin_ = node.origin;
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      if (node.outputs[index]->uses != 0) move(block.results[index], node.outputs[index]);
    }
  }

  void add_branch(const Node& node) {
    std::vector<uint32_t> exits;
    for (size_t arm = 0; arm < node.inputs.size(); ++arm) {
      const uint32_t test = add(fb::Control::JumpUnless, {node.inputs[arm]});
      add_arm(node, node.blocks[arm]);
      exits.push_back(add(fb::Control::Jump, {}));
      steps[test].target = here();
    }
    add_arm(node, node.blocks.back());
    for (const uint32_t exit : exits) steps[exit].target = here();
  }

  void add_loop(const Node& node) {
    const Block& body = node.blocks[0];
    const Values& variables = body.parameters;
    growth_.find_in(node);
    const Value go_on = temporary(Type::kBool);
    move(node.inputs[0], go_on);
    for (size_t index = 0; index < variables.size(); ++index) move(node.inputs[index + 1], variables[index]);
    for (size_t index = variables.size(); index < node.outputs.size(); ++index) {
      const Value stack = node.outputs[index];
      Ints no_entries = stack->ranked ? stack.dims() : Ints{0};
      for (int64_t& dim : no_entries) dim = std::max<int64_t>(dim, 0);
      move(constant(Array::of_bytes(stack.type(), no_entries, {})), stack);
    }

    const uint32_t test = add(fb::Control::JumpUnless, {go_on});
    add_block(body);
    origin_ = node.origin;
    move(body.results[0], go_on);
    for (size_t index = variables.size(); index < node.outputs.size(); ++index) {
      if (node.outputs[index]->uses != 0) add(fb::Control::Append, {body.results[index + 1]}, {node.outputs[index]});
    }
    // A variable that feeds another is saved before it is overwritten.
    Values next(body.results.begin() + 1, body.results.begin() + 1 + static_cast<ptrdiff_t>(variables.size()));
    for (size_t index = 0; index < variables.size(); ++index) {
      if (next[index] == variables[index] ||
          std::find(variables.begin(), variables.end(), next[index]) == variables.end())
        continue;
      const Value saved = temporary(next[index].type());
      move(std::exchange(next[index], saved), saved);
    }
    for (size_t index = 0; index < variables.size(); ++index) move(next[index], variables[index]);
    steps[add(fb::Control::Jump, {})].target = test;
    steps[test].target = here();
    for (size_t index = 0; index < variables.size(); ++index) {
      if (node.outputs[index]->uses != 0) move(variables[index], node.outputs[index]);
    }
  }

  Graph& graph_;
  Growth growth_;
  OriginId origin_ = 0;
};

// What shapes depend on, and what is derived at load, must be early if it can be.
ValueSet wanted_early(const std::vector<ScheduledStep>& steps) {
  ValueSet wanted;
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    if (step->node == nullptr || step->node->primitive->reads_only_shapes) continue;
    const bool is_wanted =
        step->node->primitive->runs_at_load ||
        std::any_of(step->outputs.begin(), step->outputs.end(), [&](Value output) { return contains(wanted, output); });
    for (size_t index = 0; index < step->inputs.size(); ++index) {
      if (step->inputs[index] && (is_wanted || step->node->primitive->shape_depends_on(index)))
        wanted.insert(step->inputs[index].operator->());
    }
  }
  return wanted;
}

// A large result of known shape that is not static is one that was too costly to fold.
bool is_table(Value value) {
  constexpr Dim kMostElements = 1 << 20;
  return value->dims.size() <= 2 && !(all_known(value->dims) && dim_product(value->dims) > kMostElements);
}

// An early step's result keeps its memory, so beyond those that are wanted only vectors and matrices are early: tables
// of indices and masks, but not feature maps.
void mark_early_steps_and_blocks(std::vector<ScheduledStep>& steps) {
  const ValueSet wanted = wanted_early(steps);
  ValueSet early;
  // The block that computes each value which is not early.
  std::unordered_map<const ValueData*, size_t> block_of;
  size_t block = 0;
  for (ScheduledStep& step : steps) {
    if (step.node == nullptr) {
      ++block;
      continue;
    }
    const Node& node = *step.node;
    const bool could_be_early =
        !node.primitive->is_random && std::all_of(step.inputs.begin(), step.inputs.end(), [&](Value input) {
          return !input || input.is_constant() || contains(early, input);
        });
    const Value result = step.outputs[0];
    step.is_early = node.primitive->reads_only_shapes ||
                    (could_be_early && (result.is_static() || is_table(result) || contains(wanted, result)));
    for (size_t index = 0; index < step.inputs.size(); ++index) {
      if (!step.inputs[index] || !node.primitive->shape_depends_on(index)) continue;
      const auto found = block_of.find(step.inputs[index].operator->());
      step.starts_block |= found != block_of.end() && found->second == block;
    }
    if (step.starts_block) ++block;
    for (const Value output : step.outputs) {
      if (step.is_early) {
        early.insert(output.operator->());
      } else {
        block_of[output.operator->()] = block;
      }
    }
  }
}

}  // namespace

std::vector<ScheduledStep> schedule(Graph& graph) {
  // Leaves only what the outputs need, with exact counts of uses.
  graph.rewrite([](Node&) { return Values{}; });
  Flattener flattener(graph);
  flattener.add_block(graph.main);
  mark_early_steps_and_blocks(flattener.steps);
  return std::move(flattener.steps);
}

}  // namespace mote::convert
