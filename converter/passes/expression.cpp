#include "converter/passes/expression.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "converter/graph/program.h"
#include "converter/passes/tracing.h"
#include "format/contracts/functions.h"
#include "runtime/kernels/elementwise/chain.h"

namespace mote::convert {
namespace {

// Short enough that fusing stays linear in the size of the graph.
constexpr size_t kMostTerms = 64;

bool same_bits(float a, float b) { return std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b); }

bool is_whole_in_any_half(float bound) {
  return std::isinf(bound) || (std::abs(bound) <= 256 && bound == std::floor(bound));
}

}  // namespace

// The slots of a 16-bit float type.
struct Expression::Half {
  const SlotInfo *widening, *narrowing, *rounding;

  static constexpr std::array<Half, 2> both() {
    return {{{&slot::cast_f16_f32, &slot::cast_f32_f16, &slot::round_f16_f32},
             {&slot::cast_bf16_f32, &slot::cast_f32_bf16, &slot::round_bf16_f32}}};
  }
};

Expression::Expression(const Node& elementwise) { result_ = add_program(elementwise); }

bool Expression::is_rounded(int term, const Half& half) const {
  const Operation& operation = terms_[static_cast<size_t>(term)].operation;
  if (operation.slot == half.rounding || operation.slot == half.widening) return true;
  return operation.slot == &slot::clamp_f32 && is_whole_in_any_half(operation.alpha) &&
         is_whole_in_any_half(operation.beta) && is_rounded(operation.operands[0], half);
}

// Merges an operation with the one before it, where that gives the same bits.
void Expression::simplify(Operation& operation) const {
  const Operation& before = terms_[static_cast<size_t>(operation.operands[0])].operation;
  if (operation.slot == &slot::affine_f32 && operation.alpha == 1 && before.slot == &slot::affine_f32 &&
      same_bits(before.beta, -0.0F)) {
    const float addend = operation.beta;
    note_folded(operation.origin, before.origin);
    operation = before;
    operation.beta = addend;
    return;
  }
  for (const Half& half : Half::both()) {
    if (operation.slot == half.widening && before.slot == half.narrowing) {
      operation = {half.rounding, Type::kFloat32, before.operands, 0, 0, before.origin};
    } else if (operation.slot == half.narrowing && before.slot == half.rounding) {
      operation.operands = before.operands;
      operation.origin = before.origin;
    }
  }
}

int Expression::add(Term term) {
  Operation& operation = term.operation;
  if (!term.value) simplify(operation);
  for (const Half& half : Half::both()) {
    if (operation.slot == half.rounding && is_rounded(operation.operands[0], half)) return operation.operands[0];
  }
  const auto equal = std::find_if(terms_.begin(), terms_.end(), [&](const Term& other) {
    return other.value == term.value && other.operation.slot == operation.slot &&
           other.operation.type == operation.type && other.operation.operands == operation.operands &&
           same_bits(other.operation.alpha, operation.alpha) && same_bits(other.operation.beta, operation.beta);
  });
  if (equal != terms_.end()) return static_cast<int>(equal - terms_.begin());
  terms_.push_back(std::move(term));
  return static_cast<int>(terms_.size()) - 1;
}

int Expression::add_program(const Node& node) {
  std::vector<int> term_of;
  for (const Value input : node.inputs) term_of.push_back(add({input, {}}));
  for (Operation operation : node.program) {
    for (int& operand : operation.operands) operand = term_of[static_cast<size_t>(operand)];
    term_of.push_back(add({{}, std::move(operation)}));
  }
  return term_of.back();
}

void Expression::compute_inline(Value input) {
  const std::vector<Term> old_terms = std::exchange(terms_, {});
  std::vector<int> term_of;
  for (Term term : old_terms) {
    for (int& operand : term.operation.operands) operand = term_of[static_cast<size_t>(operand)];
    term_of.push_back(term.value == input ? add_program(*input->producer) : add(std::move(term)));
  }
  result_ = term_of[static_cast<size_t>(result_)];
}

Values Expression::inputs() const {
  Values values;
  for (const Term& term : terms_) {
    if (term.value) values.push_back(term.value);
  }
  return values;
}

bool Expression::fits() const {
  const Values values = inputs();
  if (values.size() > kMaxProgramInputs + 1 || terms_.size() > kMostTerms) return false;
  Node node;
  install(node, values[0]);
  const std::vector<Instruction> code = assemble(node, [](const SlotInfo*) { return uint16_t{0}; });
  return std::all_of(code.begin(), code.end(),
                     [](const Instruction& instruction) { return instruction.out < kMaxRegisters; });
}

void Expression::install(Node& node, Value first) const {
  std::vector<bool> is_needed(terms_.size());
  is_needed[static_cast<size_t>(result_)] = true;
  for (size_t index = terms_.size(); index-- > 0;) {
    for (const int operand : terms_[index].operation.operands) {
      if (is_needed[index]) is_needed[static_cast<size_t>(operand)] = true;
    }
  }
  std::vector<int> register_of(terms_.size());
  node.program_inputs = 0;
  for (size_t index = 0; index < terms_.size(); ++index) {
    if (!terms_[index].value || terms_[index].value == first) continue;
    node.inputs.push_back(terms_[index].value);
    register_of[index] = ++node.program_inputs;
  }
  node.program.clear();
  for (size_t index = 0; index < terms_.size(); ++index) {
    if (terms_[index].value || !is_needed[index]) continue;
    Operation& operation = node.program.emplace_back(terms_[index].operation);
    for (int& operand : operation.operands) operand = register_of[static_cast<size_t>(operand)];
    register_of[index] = node.program_inputs + static_cast<int>(node.program.size());
  }
}

}  // namespace mote::convert
