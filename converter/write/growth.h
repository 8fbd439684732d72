// Finds the loop variables that only ever gain entries at their end, as sequences do. Such a variable and all its
// longer forms share one tensor that grows in place, so that an iteration costs what it adds and not what is there.
#pragma once

#include <unordered_map>

#include "converter/graph/node.h"

namespace mote::convert {

class Growth {
 public:
  // Call it for a loop before the loops inside it.
  void find_in(const Node& loop);

  // The variable whose tensor holds `value`, or else the value itself.
  Value home_of(Value value) const;

 private:
  // By position in a block: each node, and the last that reads each value, also from its own blocks.
  struct Index {
    std::unordered_map<const Node*, size_t> positions;
    std::unordered_map<const ValueData*, size_t> last_reads;
  };

  const Index& index_of(const Block& block);
  // These follow a value back through what lengthens it, adding each form to `forms`, to the one from before the block
  // or node. They give nothing if it is made in another way, or if a shorter form is read once a longer one exists.
  Value trace(const Block& block, Value value, Values& forms);
  Value trace(const Node& node, Value output, Values& forms);

  std::unordered_map<const Block*, Index> indices_;
  std::unordered_map<const ValueData*, Value> homes_;
};

}  // namespace mote::convert
