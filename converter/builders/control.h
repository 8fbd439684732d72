#pragma once

#include <functional>

#include "converter/graph/node.h"
#include "format/contracts/movement.h"

namespace mote::convert {

// Input 0 chooses between two blocks.
inline constexpr Contract kBranch = {.name = "Branch"};
// Inputs: whether to enter, then the variables' first values. The one block's parameters are the variables, and its
// results are whether to go on, their next values, and the values to stack. Outputs: the variables, then the stacks.
inline constexpr Contract kLoop = {.name = "Loop"};

// Fails the run with `message` unless every element of the bool `condition` is true; for a constant, throws now.
void require(Value condition, const std::string& message);

// The two bodies return equally many values, of the same types. Only one is called when the condition is a constant.
Values branch(Value condition, const std::function<Values()>& if_true, const std::function<Values()>& if_false);

// As `branch`, on blocks that are already built.
Values branch(Value condition, Block if_true, Block if_false);

struct Iteration {
  // One bool.
  Value go_on;
  Values variables;
  // Each gains a first axis with an entry for each iteration.
  Values stacked;
};

// Repeats `body` while the bool `enter`, and then `go_on`, holds. Returns the last variables and then the stacks. The
// body is called a few times at conversion, until it is known which of the variables' dimensions stay the same.
Values loop(Value enter, const Values& initial, const std::function<Iteration(const Values& variables)>& body);

}  // namespace mote::convert
