// A branch does not compute a result that nothing reads, such as an output that was not asked for.
#include <utility>

#include "converter/builders/control.h"
#include "converter/passes/passes.h"

namespace mote::convert {

void drop_branch_results(Graph& graph) {
  for (bool dropped = true; std::exchange(dropped, false);) {
    graph.rewrite([&](Node& node) {
      for (size_t index = 0; node.is(kBranch) && index < node.outputs.size(); ++index) {
        for (Block& arm : node.blocks) {
          Value& result = arm.results[index];
          if (node.outputs[index]->uses != 0 || result->producer == nullptr) continue;
          // The writer moves only the results that are read.
          result = constant(Array::of_bytes(result.type(), {0}, {}));
          dropped = true;
        }
      }
      return Values{};
    });
  }
}

}  // namespace mote::convert
