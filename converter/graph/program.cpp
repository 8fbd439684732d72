#include "converter/graph/program.h"

#include <algorithm>

namespace mote::convert {

std::vector<Instruction> assemble(const Node& node, const std::function<uint16_t(const SlotInfo*)>& slot_number) {
  const auto inputs = static_cast<size_t>(node.program_inputs) + 1;
  std::vector<size_t> last_use(inputs + node.program.size());
  for (size_t at = 0; at < node.program.size(); ++at) {
    for (const int operand : node.program[at].operands) last_use[static_cast<size_t>(operand)] = at;
  }

  std::vector<uint8_t> register_of(last_use.size());
  for (size_t input = 0; input < inputs; ++input) register_of[input] = static_cast<uint8_t>(input);
  // The value in each temporary register.
  std::vector<size_t> held;
  std::vector<Instruction> instructions;
  for (size_t at = 0; at < node.program.size(); ++at) {
    const Operation& operation = node.program[at];
    // A result may overwrite an operand that is last read here, unless it is wider and would run ahead of the reads.
    const auto is_free = [&](size_t value) {
      return last_use[value] < at ||
             (last_use[value] == at && size_of(node.program[value - inputs].type) >= size_of(operation.type));
    };
    const auto chosen = static_cast<size_t>(std::find_if(held.begin(), held.end(), is_free) - held.begin());
    held.resize(std::max(held.size(), chosen + 1));
    held[chosen] = inputs + at;
    register_of[inputs + at] = static_cast<uint8_t>(inputs + chosen);

    const auto operand = [&](size_t index) -> uint8_t {
      return index < operation.operands.size() ? register_of[static_cast<size_t>(operation.operands[index])] : 0;
    };
    instructions.push_back({slot_number(operation.slot), register_of[inputs + at], operand(0), operand(1), operand(2),
                            operation.alpha, operation.beta, operation.origin});
  }
  return instructions;
}

}  // namespace mote::convert
