// Lowerings need to know ranks, and a model may leave them to the run. This is the one place that bridges the two: a
// node is lowered in each arm of the choice that its operands depend on, and a lowering that asks for a rank that is
// not known makes a new choice. A node's cost depends only on its own operands, so conversion stays linear.
#include <algorithm>

#include "converter/builders/ranks.h"
#include "converter/import/scope.h"

namespace mote::convert {
namespace {

// Past this, a subgraph is lowered once, on joined values, so that nested choices do not multiply.
constexpr size_t kMostCopies = 32;
// Enough for three operands of any rank that the lowering does not tell apart.
constexpr size_t kMostAttempts = 4096;

bool has_no_rank(const Item& item) { return item && item.containers.empty() && !item.parts[0]->ranked; }

// The input that the value of unknown rank comes from, or else any whose rank is unknown.
Items::const_iterator input_behind(Value value, const Items& inputs) {
  for (;;) {
    const auto found =
        std::ranges::find_if(inputs, [&](const Item& input) { return has_no_rank(input) && input.parts[0] == value; });
    if (found != inputs.end()) return found;
    if (value->producer == nullptr) break;
    const Values& operands = value->producer->inputs;
    const auto source = std::ranges::find_if(operands, [](Value operand) { return operand && !operand->ranked; });
    if (source == operands.end()) break;
    value = *source;
  }
  return std::ranges::find_if(inputs, has_no_rank);
}

}  // namespace

void Scope::lower_node(const OnnxNode& node) {
  const auto [choice, names] = choice_for(node);
  const auto lower = [&](bool outermost) {
    size_t attempts = 0;
    return lower_for_any_rank(node, inputs_of(node), attempts, outermost);
  };
  Outputs outputs = !choice ? lower(true) : build_arms(*choice, [&](size_t arm) {
    for (const std::string& name : names) names_[name] = in_arm(varied_.at(name), arm);
    return joined(lower(false));
  });
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (!node.outputs[index].empty()) bind(node.outputs[index], std::move(outputs[index]));
  }
}

void Scope::bind(const std::string& name, Varied item) {
  if (!item.choice) {
    varied_.erase(name);
    names_[name] = std::move(item.joined);
    return;
  }
  if (choices_.empty() || choices_.back() != item.choice) choices_.push_back(item.choice);
  varied_[name] = std::move(item);
}

void Scope::join(const std::string& name) {
  const auto found = varied_.find(name);
  if (found == varied_.end()) return;
  Varied& item = found->second;
  const std::vector<size_t>& arms = item.choice->possible_arms();
  if (arms.size() > 1) {
    names_[name] = joined(item);
  } else {
    bind(name, {.joined = in_arm(item, arms[0])});
  }
}

std::pair<std::shared_ptr<Choice>, std::set<std::string>> Scope::choice_for(const OnnxNode& node) {
  if (varied_.empty()) return {};
  std::vector<std::string> operands = names_read_by(node);
  std::erase_if(operands, [&](const std::string& name) { return !varied_.contains(name); });

  const auto deciding = std::ranges::find_if(operands, [&](const std::string& name) {
    const Varied& item = varied_.at(name);
    return is_worth_keeping_apart(item) && importer_.copies * item.choice->possible_arms().size() <= kMostCopies;
  });
  const std::shared_ptr<Choice> choice = deciding != operands.end() ? varied_.at(*deciding).choice : nullptr;
  std::set<std::string> names;
  for (const std::string& name : operands) {
    const auto found = varied_.find(name);
    if (found != varied_.end() && found->second.choice == choice) {
      names.insert(name);
    } else {
      join(name);
    }
  }
  return {choice, names};
}

Scope::Outputs Scope::lower_for_any_rank(const OnnxNode& node, const Items& inputs, size_t& attempts, bool outermost) {
  if (++attempts > kMostAttempts) {
    throw Error(ErrorCode::kLimitExceeded, text_of("its operands' ranks combine in more than the limit of ",
                                                   kMostAttempts, " ways; give the model's inputs shapes"));
  }
  Items::const_iterator input;
  Varied ranked;
  try {
    return lower_once(node, inputs);
  } catch (const UnknownSize& unknown) {
    input = std::ranges::find_if(inputs, [&](const Item& item) {
      return item.is_tensor() && std::ranges::count(item.parts[0]->dims, unknown.size) != 0;
    });
    if (input == inputs.end()) throw;
    ranked = vary_by_size(*input, unknown.size);
  } catch (const UnknownRank& unknown) {
    input = input_behind(unknown.value, inputs);
    if (input == inputs.end()) throw;
    ranked = vary_by_rank(*input);
  }
  Outputs outputs = build_arms(*ranked.choice, [&](size_t arm) {
    Items narrowed = inputs;
    for (Item& other : narrowed) {
      if (other.parts == input->parts) other = in_arm(ranked, arm);
    }
    return joined(lower_for_any_rank(node, narrowed, attempts, false));
  });
  if (outermost) bind(node.inputs[static_cast<size_t>(input - inputs.begin())], ranked);
  return outputs;
}

Scope::Outputs Scope::build_arms(Choice& choice, const std::function<Items(size_t arm)>& body) {
  struct Restore {
    ~Restore() { importer.copies = copies; }
    Importer& importer;
    size_t copies;
  } const restore{importer_, importer_.copies};
  importer_.copies = std::min(importer_.copies * choice.possible_arms().size(), kMostCopies);
  return choice.build(body);
}

}  // namespace mote::convert
