#pragma once

#include <functional>

#include "converter/graph/node.h"
#include "format/contracts/movement.h"

namespace mote::convert {

// Has one block more than inputs. The first input that is true chooses its block; if none is, the last block runs.
inline constexpr Contract kBranch = {.name = "Branch"};
// Inputs: whether to enter, then the variables' first values. The one block's parameters are the variables, and its
// results are whether to go on, their next values, and the values to stack. Outputs: the variables, then the stacks.
inline constexpr Contract kLoop = {.name = "Loop"};

// Fails the run with `message` unless every element of the bool `condition` is true; for a constant, throws now.
void require(Value condition, const std::string& message);

// The two bodies return equally many values, of the same types. Only one is called when the condition is a constant.
Values branch(Value condition, const std::function<Values()>& if_true, const std::function<Values()>& if_false);

// Emits a kBranch node whose blocks are already built and have no results yet.
Node& open_branch(const Values& conditions, std::vector<Block> blocks);
// Gives such a node another output, which is one of `results`: a value from each block.
Value add_branch_result(Node& branch, const Values& results);

struct Iteration {
  // One bool.
  Value go_on;
  Values variables;
  // Each gains a first axis with an entry for each iteration.
  Values stacked;
};

// Repeats `body` while the bool `enter`, and then `go_on`, holds. Returns the last variables and then the stacks. The
// body is called a few times at conversion, until all the shapes that the variables may take are known.
Values loop(Value enter, const Values& initial, const std::function<Iteration(const Values& variables)>& body);

}  // namespace mote::convert
