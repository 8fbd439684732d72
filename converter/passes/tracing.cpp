#include "converter/passes/tracing.h"

#include <algorithm>

#include "converter/graph/graph.h"

namespace mote::convert {
namespace {

// The first note stands: later ones describe a step that the node had already joined.
void place(OriginId id, const Dims& dims, const Ints& axes) {
  Origin& origin = Graph::active().origins[id];
  if (origin.placement) return;
  // The runtime can work out one unknown size.
  const bool is_usable = std::count_if(dims.begin(), dims.end(), is_known) + 1 >= std::ssize(dims);
  origin.placement = {is_usable ? dims : Dims{}, axes};
}

}  // namespace

void note_folded(OriginId folded, OriginId into) {
  std::vector<OriginId>& list = Graph::active().origins[into].folded;
  if (folded != into && std::find(list.begin(), list.end(), folded) == list.end()) list.push_back(folded);
}

void note_joining(const Node& elementwise, const Dims& dims, const Ints& source_axes) {
  const Dims& own = elementwise.outputs[0]->dims;
  if (own == dims && elementwise.source_axes == source_axes) return;
  for (const Operation& operation : elementwise.program) place(operation.origin, own, elementwise.source_axes);
}

void note_own_view(OriginId origin, const Node& view) {
  if (view.origin == origin) place(origin, view.outputs[0]->dims, {});
}

}  // namespace mote::convert
